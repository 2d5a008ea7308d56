<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.millrace</groupId>
    <artifactId>millrace</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>system-tests</artifactId>
  <description>Whole-pipeline tests, fault tests and the benchmark.</description>

  <properties>
    <millrace.soak>false</millrace.soak>
    <skipped.tags>soak</skipped.tags>
  </properties>

  <dependencies>
    <!-- Only so that the launcher's jar is built first. The tests run it as a subprocess. -->
    <dependency>
      <groupId>io.millrace</groupId>
      <artifactId>ops</artifactId>
      <scope>test</scope>
      <exclusions>
        <exclusion>
          <groupId>*</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>io.millrace</groupId>
      <artifactId>compose</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.testcontainers</groupId>
      <artifactId>testcontainers</artifactId>
      <version>2.0.5</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.mongodb</groupId>
      <artifactId>mongodb-driver-sync</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka-clients</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.apache.avro</groupId>
      <artifactId>avro</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>com.fasterxml.jackson.core</groupId>
      <artifactId>jackson-databind</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-nop</artifactId>
      <version>1.7.36</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-failsafe-plugin</artifactId>
        <version>3.5.3</version>
        <configuration>
          <argLine>-Xmx2g -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Dfile.encoding=UTF-8</argLine>
          <excludedGroups>${skipped.tags}</excludedGroups>
          <systemPropertyVariables>
            <millrace.root>${project.basedir}/..</millrace.root>
            <millrace.soak>${millrace.soak}</millrace.soak>
          </systemPropertyVariables>
        </configuration>
        <executions>
          <execution>
            <goals>
              <goal>integration-test</goal>
              <goal>verify</goal>
            </goals>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <!-- Adds the slow tests, and gives the others their full sizes. -->
    <profile>
      <id>soak</id>
      <properties>
        <millrace.soak>true</millrace.soak>
        <skipped.tags>none</skipped.tags>
      </properties>
    </profile>
  </profiles>
</project>
