package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Background;
import io.millrace.system.harness.Churn;
import io.millrace.system.harness.Cluster;
import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.PipelineFile;
import io.millrace.system.harness.Project;
import io.millrace.system.harness.SecuredServers;
import io.millrace.system.harness.Source;
import io.millrace.system.harness.Table;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;

/**
 * Both jars on a Flink cluster, against secured servers, each with only its own sections of the
 * file and its own users. Each job is submitted both ways, and upgraded under writes.
 */
// Last in the list, from whose end the second thread takes its classes. It is the longest, and has
// no use for the class archive that FirstRunIT is writing meanwhile.
@Order(Integer.MAX_VALUE)
class ClusterIT {
  private static final int DOCUMENTS = 2_000;
  private static final String WAREHOUSE = "warehouse";

  @AutoClose private final SecuredServers servers = new SecuredServers(WAREHOUSE);
  @AutoClose private final Cluster cluster = new Cluster(servers.trustOptions());
  private final Pipeline pipeline = new Pipeline("cluster", servers.asAdmin());
  private final Source stock = pipeline.source("stock");
  private final Source ledger = pipeline.source("ledger");
  private final Source refunds = pipeline.source(pipeline.name() + "_eu", "refunds");
  private final Churn churn = new Churn(stock, DOCUMENTS);
  private final List<String> inlineFiles = new ArrayList<>();
  private int entries;
  private String capture;
  private String load;
  private String firstSavepoint;

  @BeforeAll
  void admit() {
    servers.admit(pipeline);
    pipeline.setEnvironment(
        "MILLRACE_JAVA_OPTS", "-XX:TieredStopAtLevel=1 " + servers.trustOptions());
    pipeline
        .file()
        .kafka("partitions", 3)
        .pipeline("parallelism", 2)
        .pipeline("checkpoint.interval", "500ms")
        .route(pipeline.name() + ".*", table("<>"), "replace-symbol: <>");
    stock.withImages().fill(DOCUMENTS, 600);
    refunds.insert("{_id: 1, amount: 5}");
  }

  @AfterAll
  void closeWhileTheServersAreUp() {
    pipeline.close();
  }

  @Test
  void jobsRunAndUpgradeOnASecuredClusterAndShowNoSecret() {
    jobsRunAcrossBothTaskManagersWithTheLeastPrivileges();
    captureUpgradesToAnEditedFileAndMoreSubtasks();
    loadUpgradesToAnEditedFileAndFewerSubtasks();
    if (Project.isSoak()) {
      deadLettersAndCommandsNeedNoMorePrivileges();
      jobsOutliveATaskManagerAndResumeFromOlderState();
    }
    wrongPasswordsAreRefusedAndNotShown();
    secretsShowInNoLogPageOrSavepoint();
  }

  private void jobsRunAcrossBothTaskManagersWithTheLeastPrivileges() {
    PipelineFile file = captureFile().source("password", "${MONGO_PASSWORD}");
    capture = cluster.run("capture", file, Map.of("MONGO_PASSWORD", SecuredServers.PASSWORD));
    load = upload("load", loadFile(), null);
    awaitLoaded(stock);

    // A new collection, a new field and a wider number each take privileges of their own.
    write();
    stock.insert("{_id: -1, n: 0.5, origin: {country: 'NO'}}");
    awaitLoaded(stock, ledger);

    assertThat(cluster.placement(capture)).contains("taskmanager-0", "taskmanager-1");
    assertThat(cluster.placement(load)).contains("taskmanager-0", "taskmanager-1");
    // A row that is inserted twice now stays twice, where a test can count it.
    pipeline.clickHouse().execute("SYSTEM STOP MERGES " + table("ledger").storage().sql());
  }

  private void captureUpgradesToAnEditedFileAndMoreSubtasks() {
    try (Background writer = new Background(unused -> write())) {
      awaitWrites(writer);
      firstSavepoint = cluster.stop(capture);
      awaitWrites(writer);
      pipeline.file().selectSiblingDatabases().source("username", "millrace_all");
      assertThat(cluster.failures(capture)).isEmpty();
      capture = upload("capture", captureFile().pipeline("parallelism", 3), firstSavepoint);
      awaitLoaded(refunds);
    }

    assertNothingLostOrRepeated();
    assertThat(cluster.get("/jobs/" + capture).path("vertices").findValuesAsText("parallelism"))
        .contains("3");
  }

  private void loadUpgradesToAnEditedFileAndFewerSubtasks() {
    try (Background writer = new Background(unused -> write())) {
      awaitWrites(writer);
      String savepoint = cluster.stop(load);
      awaitWrites(writer);
      pipeline.file().route(stock.namespace(), table("stock_by_n"), "order-by: [n]");
      assertThat(cluster.failures(load)).isEmpty();
      load =
          cluster.run(
              "load",
              loadFile().pipeline("parallelism", 1),
              Map.of(),
              "--fromSavepoint",
              savepoint);
    }

    assertNothingLostOrRepeated();
    table("stock_by_n").awaitEqualTo(stock);
    assertThat(cluster.get("/jobs/" + load).path("vertices").findValuesAsText("parallelism"))
        .containsOnly("1");
  }

  private void deadLettersAndCommandsNeedNoMorePrivileges() {
    PipelineFile asLoad = servers.as("load", pipeline.file());
    PipelineFile asCapture = servers.as("capture", pipeline.file());

    pipeline.kafka().send(refunds.topic().name(), "not", "ours");
    pipeline.awaitTrue("the dead letter", () -> pipeline.deadLetters() == 1);
    List<Job> commands =
        List.of(
            pipeline.start(asCapture, "check").awaitExit(0),
            pipeline.start(asLoad, "replay", table("stock").routedName()).awaitExit(0),
            pipeline.start(asCapture, "resync", refunds.namespace()).awaitExit(0),
            pipeline.start(asCapture, "verify").awaitExit(0),
            pipeline.start(asCapture, "status").awaitExit(0));

    assertThat(commands)
        .noneMatch(command -> command.output().contains(SecuredServers.SECRET_MARK));
  }

  private void jobsOutliveATaskManagerAndResumeFromOlderState() {
    try (Background writer = new Background(unused -> write())) {
      awaitWrites(writer);
      cluster.taskManagers().get(0).restart();
      pipeline.await(
          "the loss to be seen", () -> assertThat(cluster.failures(capture)).isNotEmpty());
    }
    awaitLoaded(stock, ledger);
    assertThat(cluster.everythingShown().get("jobmanager/server.log").lines())
        .as("metrics that a restarted coordinator could not register")
        .noneMatch(line -> line.contains("Name collision"));

    cluster.cancel(capture);
    pipeline.awaitTrue("the cancellation", () -> cluster.state(capture).equals("CANCELED"));
    String retained = cluster.retainedCheckpoint(capture);
    write();
    capture = cluster.run("capture", captureFile(), Map.of(), "--fromSavepoint", retained);

    awaitLoaded(stock, ledger);

    // A rollback to a savepoint from long before repeats nothing either.
    cluster.stop(capture);
    write();
    capture = cluster.run("capture", captureFile(), Map.of(), "--fromSavepoint", firstSavepoint);
    awaitLoaded(stock, ledger);
    assertThat(ledger.topic().events()).hasSize(entries);
  }

  private void wrongPasswordsAreRefusedAndNotShown() {
    String wrong = "wrong-" + SecuredServers.SECRET_MARK;
    cluster.cancel(capture);
    cluster.cancel(load);
    Map<String, String> refused =
        Map.of(
            upload("capture", captureFile().source("password", wrong), null),
                "refused the credentials",
            upload("load", loadFile().sink("password", wrong), null), "sink.password");

    refused.forEach(
        (job, reason) -> {
          pipeline.awaitTrue("the refusal", () -> cluster.state(job).equals("FAILED"));
          assertThat(cluster.failures(job)).singleElement().asString().contains(reason);
        });
  }

  private void secretsShowInNoLogPageOrSavepoint() {
    Map<String, String> shown = cluster.everythingShown();

    assertThat(shown.get("jobmanager/server.log")).contains(capture, load);
    assertThat(shown.keySet())
        .anyMatch(name -> name.endsWith("_metadata"))
        .anyMatch(name -> name.contains("-client-"))
        .noneMatch(name -> shown.get(name).contains(SecuredServers.SECRET_MARK))
        .noneMatch(name -> inlineFiles.stream().anyMatch(shown.get(name)::contains));
  }

  private void assertNothingLostOrRepeated() {
    awaitLoaded(stock, ledger);
    assertThat(stock.topic().events().stream().filter(event -> event.op().equals("r")).count())
        .as("documents read by a scan")
        .isEqualTo(DOCUMENTS);
    assertThat(ledger.topic().events().size()).as("events").isEqualTo(entries);
    assertThat(table("ledger").storage().count()).as("rows inserted").isEqualTo(entries);
    assertThat(cluster.failures(capture)).isEmpty();
    assertThat(cluster.failures(load)).isEmpty();
  }

  private void write() {
    churn.round();
    ledger.insert("{_id: " + entries++ + "}");
    // A pace that leaves two cores to a dozen processes.
    LockSupport.parkNanos(Duration.ofMillis(80).toNanos());
  }

  private void awaitWrites(Background writer) {
    int before = writer.steps();
    pipeline.awaitTrue("more writes", () -> writer.steps() > before + 3);
  }

  private void awaitLoaded(Source... sources) {
    for (Source source : sources) {
      table(source.name()).awaitEqualTo(source);
    }
  }

  private String upload(String job, PipelineFile file, String savepoint) {
    inlineFiles.add(Cluster.base64(file));
    return cluster.upload(job, file, savepoint);
  }

  private Table table(String name) {
    return pipeline.table(WAREHOUSE, name);
  }

  private PipelineFile captureFile() {
    return servers.as("capture", pipeline.file()).without("sink", "route");
  }

  private PipelineFile loadFile() {
    return servers.as("load", pipeline.file()).without("source");
  }
}
