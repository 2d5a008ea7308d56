package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoDatabase;
import io.millrace.system.harness.Job;
import io.millrace.system.harness.Mongo;
import io.millrace.system.harness.Oplog;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.PipelineFile;
import io.millrace.system.harness.Project;
import io.millrace.system.harness.Proxy;
import io.millrace.system.harness.SharedServers;
import io.millrace.system.harness.Source;
import io.millrace.system.servers.Credentials;
import io.millrace.system.servers.MongoDeployment;
import io.millrace.system.servers.MongoOptions;
import io.millrace.system.servers.MongoVersion;
import io.millrace.system.servers.StandaloneKafka;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonString;
import org.bson.Document;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** {@code check} meets each thing that stops people, on a real server, and prints the fix. */
class CheckIT {
  private static final String PASSWORD = "open-sesame";
  private static final Credentials ROOT = new Credentials("root", PASSWORD);

  @AutoClose private final Pipeline pipeline = new Pipeline("check");

  @Test
  void fileThatInitWritesPassesAndCheckChangesNothing() throws IOException {
    pipeline.source("orders").insert("{_id: 1, total: 9.5, address: {city: 'Oslo'}, pin: 1}");
    Path folder = Project.newFolder("init");
    Path file = folder.resolve(pipeline.name() + ".yaml");
    List<String> init =
        List.of(
            "init",
            SharedServers.get().mongo().uri(),
            file.toString(),
            "--database=" + pipeline.name(),
            "--kafka=" + pipeline.kafka().bootstrapServers(),
            "--registry=" + pipeline.registry().url(),
            "--clickhouse=" + pipeline.clickHouse().url());
    Job.launch(folder.resolve("init"), Map.of(), init).awaitExit(0);
    assertThat(Job.launch(folder.resolve("again"), Map.of(), init).awaitExit(2).output())
        .contains("never overwrites");
    String rule = "\ntransform: [{source-table: %s.orders, exclude: [pin]}]\n";
    Files.writeString(file, Files.readString(file) + rule.formatted(pipeline.name()));

    Job check =
        Job.launch(
            folder.resolve("check"), Map.of(), List.of("check", file.toString(), "--flink-sql"));

    assertThat(check.awaitExit(0).output())
        .contains(
            pipeline.source("orders").topic().name(),
            "`total` Nullable(Float64)",
            "ReplacingMergeTree",
            "`address` ROW<`city` STRING>",
            "Ready to run")
        .doesNotContain("`pin`", "warning");
    assertThat(pipeline.kafka().topics(pipeline.name())).isEmpty();
    assertThat(pipeline.registry().subjects()).noneMatch(it -> it.startsWith(pipeline.name()));
    assertThat(pipeline.clickHouse().rows("SHOW DATABASES")).doesNotContain(pipeline.name());
  }

  @Test
  void tablesThatCannotBeRightAreFoundBeforeTheyHaveTopics() {
    Source own = pipeline.source(pipeline.name() + "_own", "logs").insert("{_id: 1}");
    Source sorted =
        pipeline.source(pipeline.name() + "_own", "sorted").insert("{_id: 1, status: 'new'}");
    own.table().create("(_id String) ENGINE = MergeTree ORDER BY _id");

    List<String> findings =
        check(
            1, pipeline.file().copy().selectSiblingDatabases().route(sorted, "order-by: [stauts]"));

    assertFinds(findings, "failed", own.table().routedName(), "deletes: ignore");
    assertFinds(findings, "warning", "order-by names stauts");
  }

  @Test
  void definitionsThatClickHouseWouldRefuseAreFoundInOneRun() {
    String database = "ddl_" + pipeline.name();
    Source orders = pipeline.source(database, "orders").insert("{_id: 1, n: 1}");
    List<String> findings =
        check(
            1,
            pipeline
                .file()
                .copy()
                .source("database", database)
                .route(orders, "order-by: [n]")
                .route(orders.namespace(), pipeline.table("by_max"), "order-by: ['max(n)']")
                .route(
                    orders.namespace(), pipeline.table("bad_ttl"), "ttl: \"n TO VOLUME 'none'\""));

    assertFinds(findings, "failed", "by_max", "max(n)", "Correct the route");
    assertFinds(findings, "failed", "bad_ttl", "volume", "Correct the route");
    assertThat(findings).filteredOn(it -> it.startsWith("failed")).hasSize(2);
    assertThat(pipeline.clickHouse().rows("SHOW DATABASES"))
        .doesNotContain(pipeline.name(), database);
  }

  @Test
  void standaloneServerAndKafkaLimitsAreFoundInOneRun() {
    Map<String, String> limits =
        Map.of(
            "transaction.state.log.replication.factor", "3",
            "transaction.max.timeout.ms", "30000",
            "socket.request.max.bytes", "2000000");
    try (MongoDeployment mongo = MongoDeployment.standalone(folder(), MongoOptions.defaults());
        StandaloneKafka kafka = StandaloneKafka.start(folder(), limits);
        Proxy registry = new Proxy(pipeline.registry().url())) {
      registry.cut();
      List<String> findings =
          check(
              1,
              at(mongo.uri() + "?replicaSet=rs0")
                  .kafka("bootstrap.servers", kafka.bootstrapServers())
                  .kafka("topic.properties", "{retention.mss: 1}")
                  .registryAt(registry.address()));

      assertFinds(findings, "failed", "standalone", "--replSet rs0");
      assertFinds(findings, "failed", "transaction.state.log.replication.factor=1");
      assertFinds(findings, "failed", "transaction.max.timeout.ms");
      assertFinds(findings, "failed", "retention.mss", "kafka.topic.properties");
      assertFinds(findings, "warning", "socket.request.max.bytes");
      assertFinds(findings, "unreachable", "Registry");
    }
  }

  @Test
  void securedReplicaSetIsCheckedLayerByLayer() throws IOException {
    MongoOptions options =
        MongoOptions.defaults().withAuthentication(ROOT).withOplogMegabytes(Oplog.MEGABYTES);
    try (MongoDeployment server = MongoDeployment.replicaSet(folder(), 1, options);
        Mongo mongo = new Mongo(server.uri(), server.connect())) {
      addShop(mongo.client());
      String finder = "mongodb://finder:%s@%s/?replicaSet=rs0".formatted(PASSWORD, server.hosts());
      assertFinds(check(1, at(finder)), "failed", "auth database admin", "authSource");
      assertFinds(
          check(1, at(finder + "&authSource=shop")),
          "failed",
          "lacks changeStream",
          "grantRolesToUser(\"finder\", [{role: \"read\", db: \"shop\"}])");
      assertFinds(check(0, asReader(server)), "ok", "1 collection(s)");

      findsWhatAnAdministratorCanSee(server, mongo);
      findsAnAdvertisedNameThatDoesNotResolve(server, mongo);

      server.members().get(0).kill();
      assertFinds(check(1, at(server.uri())), "unreachable", "MongoDB", "does not answer");
    }
  }

  private void findsWhatAnAdministratorCanSee(MongoDeployment server, Mongo mongo) {
    MongoDatabase shop = mongo.client().getDatabase("shop");
    shop.runCommand(
        Document.parse("{create: 'kept', changeStreamPreAndPostImages: {enabled: true}}"));
    shop.createView("open", "orders", List.of());
    shop.runCommand(Document.parse("{create: 'series', timeseries: {timeField: 'at'}}"));
    mongo.admin(
        "{setClusterParameter: {changeStreamOptions: {preAndPostImages: {expireAfterSeconds: 600}}}}");
    Oplog oplog = new Oplog(mongo);
    oplog.rollPast(oplog.newest());

    List<String> findings =
        check(
            1,
            at(server.uri())
                .source("collection", "orders, kept, open, ser.*, invoices_.*")
                .source("scan.full-changelog", true)
                .source(
                    "initial.snapshotting.pipeline", "'[{\"$match\": {\"a\": {\"$nope\": 1}}}]'")
                .kafka("delivery", "at-least-once")
                .transform("shop.usres", "exclude: [pin]"));

    assertFinds(findings, "failed", "shop.orders", "collMod: \"orders\"");
    assertFinds(findings, "failed", "shop.open is a view");
    assertFinds(findings, "failed", "shop.usres");
    assertFinds(findings, "failed", "$nope");
    assertFinds(findings, "warning", "shop.series is a time-series");
    assertFinds(findings, "warning", "invoices_.*", "matches no collection");
    assertFinds(findings, "warning", "Images expire after 10 min", "setClusterParameter");
    assertFinds(findings, "warning", "oplog window", "replSetResizeOplog");
    assertFinds(findings, "warning", "filters the snapshot");
    assertFinds(findings, "warning", "at-least-once");
    assertThat(findings).noneMatch(finding -> finding.contains("shop.kept"));
  }

  /**
   * The server reads this name as its own loopback address. Java does not, and with an empty hosts
   * file it asks no name server.
   */
  private void findsAnAdvertisedNameThatDoesNotResolve(MongoDeployment server, Mongo mongo)
      throws IOException {
    String advertised = server.hosts().replace("127.0.0.1", "0x7f000001");
    BsonDocument config = mongo.admin("{replSetGetConfig: 1}").getDocument("config");
    config.put("version", new BsonInt32(config.getNumber("version").intValue() + 1));
    config.getArray("members").get(0).asDocument().put("host", new BsonString(advertised));
    mongo.client().getDatabase("admin").runCommand(new BsonDocument("replSetReconfig", config));
    Path hosts = Files.createFile(folder().resolve("hosts"));

    try (Pipeline blind = new Pipeline("blind")) {
      blind.setEnvironment(
          "MILLRACE_JAVA_OPTS", "-XX:TieredStopAtLevel=1 -Djdk.net.hosts.file=" + hosts);
      blind.file().source("uri", server.uri());
      assertFinds(
          findings(blind.start("check", "--json").awaitExit(1)),
          "failed",
          advertised,
          "cannot resolve",
          "directConnection=true");
    }
  }

  @Tag("soak")
  @ParameterizedTest
  @EnumSource(MongoVersion.class)
  void roleForOneDatabasePassesOnEveryVersionAndThroughMongos(MongoVersion version) {
    MongoOptions options = MongoOptions.of(version).withAuthentication(ROOT);
    try (MongoDeployment server = MongoDeployment.replicaSet(folder(), 1, options)) {
      assertPasses(server);
    }
    try (MongoDeployment cluster = MongoDeployment.sharded(folder(), options)) {
      assertPasses(cluster);
    }
  }

  private void assertPasses(MongoDeployment server) {
    try (MongoClient client = server.connect()) {
      addShop(client);
    }
    assertFinds(check(0, asReader(server)), "ok", "1 collection(s)");
    assertFinds(check(0, at(server.uri()).source("database", "sh.*")), "ok", "1 collection(s)");
  }

  private static void addShop(MongoClient client) {
    MongoDatabase shop = client.getDatabase("shop");
    shop.getCollection("orders").insertOne(new Document("total", 1));
    String user = "{createUser: '%s', pwd: '" + PASSWORD + "', roles: ['%1$s']}";
    Stream.of(
            "{createRole: 'finder', roles: [], privileges: [{resource: {db: 'shop', collection: ''},"
                + " actions: ['find', 'listCollections', 'collStats']}]}",
            user.formatted("finder"),
            user.formatted("read"))
        .forEach(command -> shop.runCommand(Document.parse(command)));
  }

  private PipelineFile asReader(MongoDeployment server) {
    return at("mongodb://read:%s@%s/shop".formatted(PASSWORD, server.hosts()));
  }

  private PipelineFile at(String uri) {
    return pipeline.file().copy().source("uri", uri).source("database", "shop");
  }

  private List<String> check(int exitStatus, PipelineFile file) {
    return findings(pipeline.start(file, "check", "--json").awaitExit(exitStatus));
  }

  private static List<String> findings(Job check) {
    assertThat(check.output()).doesNotContain(PASSWORD, "\tat ");
    return check
        .json()
        .path("findings")
        .valueStream()
        .map(finding -> String.join(" ", finding.valueStream().map(JsonNode::asText).toList()))
        .toList();
  }

  private static void assertFinds(List<String> findings, String level, String... words) {
    assertThat(findings).anySatisfy(it -> assertThat(it).startsWith(level).contains(words));
  }

  private static Path folder() {
    return Project.newFolder("server");
  }
}
