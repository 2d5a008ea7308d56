package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.SecuredServers;
import io.millrace.system.harness.Source;
import io.millrace.system.harness.Table;
import java.util.List;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Rights and logins are taken from running jobs, and given back. */
@Tag("soak")
class AccessIT {
  @AutoClose private final SecuredServers servers = new SecuredServers("ods");
  private final Pipeline pipeline = new Pipeline("access", servers.asAdmin());
  private final Source orders = pipeline.source("orders").insert("{_id: 0}");
  private final Source barred = pipeline.source("barred").insert("{_id: 0}");
  private final Table ordersTable = pipeline.table("ods", "orders");
  private final Table barredTable = pipeline.table("ods", "barred");
  private Job capture;
  private Job load;

  @BeforeAll
  void start() {
    servers.admit(pipeline);
    pipeline.setEnvironment(
        "MILLRACE_JAVA_OPTS", "-XX:TieredStopAtLevel=1 " + servers.trustOptions());
    pipeline
        .file()
        .route(orders.namespace(), ordersTable)
        .route(barred.namespace(), barredTable, "order-by: [_id]")
        .route(pipeline.source(Pipeline.PULSE).namespace(), pipeline.table("ods", Pipeline.PULSE));
    assertThat(
            pipeline.start(servers.as("capture", pipeline.file()), "check").awaitExit(0).output())
        .doesNotContain("temporary tables");
    capture = pipeline.start(servers.as("capture", pipeline.file()), "capture");
    load = pipeline.start(servers.as("load", pipeline.file()), "load");
    ordersTable.awaitEqualTo(orders);
    barredTable.awaitEqualTo(barred);
  }

  @AfterAll
  void stop() {
    pipeline.close();
  }

  @Test
  void collectionWhoseTopicMayNotBeWrittenIsHeldAlone() {
    AclBinding denial =
        new AclBinding(
            new ResourcePattern(ResourceType.TOPIC, barred.topic().name(), PatternType.LITERAL),
            new AccessControlEntry(
                "User:capture", "*", AclOperation.WRITE, AclPermissionType.DENY));
    pipeline.kafka().allow(List.of(denial));
    pipeline.await(
        "the hold",
        () -> {
          barred.insert("{}");
          assertThat(capture.output())
              .contains("does not let this user write to the topic " + barred.topic().name());
        });

    barred.delete("{_id: 0}");
    ordersTable.awaitEqualTo(orders.insert("{_id: 1}"));
    assertThat(barredTable.whereId(0).count()).isEqualTo(1);

    pipeline.kafka().revoke(denial);
    barredTable.awaitEqualTo(barred);
  }

  @Test
  void loadOutlivesTheLossOfItsClickHouseUser() {
    servers.withoutClickHouseUser(
        () -> {
          orders.insert("{_id: 4}");
          pipeline.awaitOutput(load, "ClickHouse refuses the user 'millrace'");
        });

    ordersTable.awaitEqualTo(orders.insert("{_id: 5}"));
    assertThat(load.isAlive()).isTrue();
  }

  @Test
  void jobsOutliveTheLossOfTheirKafkaUsers() {
    servers.withoutKafkaUsers(
        () -> {
          orders.insert("{_id: 6}");
          pipeline.awaitOutput(capture, "Authentication failed");
          pipeline.awaitOutput(load, "Authentication failed");
        });

    ordersTable.awaitEqualTo(orders.insert("{_id: 7}"));
    assertThat(List.of(capture, load)).allMatch(Job::isAlive);
  }

  @Test
  void captureOutlivesTheLossOfItsMongoDbUser() {
    servers.asAdmin().mongo().admin("{dropUser: 'millrace'}");
    orders.insert("{_id: 2}");
    pipeline.awaitOutput(capture, "Waiting for MongoDB");

    servers.addMongoUser(pipeline);
    ordersTable.awaitEqualTo(orders.insert("{_id: 3}"));
    assertThat(capture.isAlive()).isTrue();
  }
}
