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

  <dependencies>
    <dependency>
      <groupId>io.millrace</groupId>
      <artifactId>ops</artifactId>
    </dependency>
  </dependencies>
</project>
