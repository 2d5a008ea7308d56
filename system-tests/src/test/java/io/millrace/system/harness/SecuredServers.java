package io.millrace.system.harness;

import static java.util.stream.Collectors.joining;

import io.millrace.system.servers.ClickHouseUser;
import io.millrace.system.servers.Credentials;
import io.millrace.system.servers.MongoDeployment;
import io.millrace.system.servers.MongoOptions;
import io.millrace.system.servers.PrivateCa;
import io.millrace.system.servers.SecuredKafka;
import io.millrace.system.servers.StandaloneClickHouse;
import io.millrace.system.servers.StandaloneRegistry;
import java.nio.file.Path;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;

/**
 * Four servers that demand a login, two of them over TLS. The jobs' users get exactly the
 * privileges that the manual's commands give.
 */
public final class SecuredServers implements AutoCloseable {
  /** Is in every password, and survives any quoting or encoding of one. */
  public static final String SECRET_MARK = "hush4f9c";

  /** The password of each of the jobs' users. */
  public static final String PASSWORD = "p@ss w/rd:+%?#&é " + SECRET_MARK;

  /** Basic authentication and JAAS files carry only ASCII safely. */
  public static final String ASCII_PASSWORD = PASSWORD.replace("é", "e");

  private static final Credentials ADMIN = new Credentials("admin", "tests-only");
  private static final Credentials CAPTURE = new Credentials("capture", ASCII_PASSWORD);
  private static final Credentials LOAD = new Credentials("load", ASCII_PASSWORD);

  private static final Pattern OPTION = Pattern.compile("--([\\w-]+)(?: ([^\\s\\\\-]\\S*))?");

  private final Path folder = Project.newFolder("secured");
  private final PrivateCa ca = PrivateCa.create(folder.resolve("ca"));
  private final List<AutoCloseable> started = new CopyOnWriteArrayList<>();
  private final Page manual = Page.of("deploying.md");
  private final MongoDeployment mongo;
  private final SecuredKafka kafka;
  private final StandaloneRegistry registry;
  private final StandaloneClickHouse clickHouse;
  private final ClickHouseUser clickHouseUser;
  private final SharedServers asAdmin;

  /** Starts them. Load's user may write to the ClickHouse database of this name. */
  public SecuredServers(String clickHouseDatabase) {
    MongoOptions options = MongoOptions.defaults().withAuthentication(ADMIN).withTls(ca);
    List<String> grants =
        manual
            .section("ClickHouse")
            .replace(" ods.", " " + clickHouseDatabase + ".")
            .statements("sql")
            .stream()
            .filter(statement -> statement.startsWith("GRANT"))
            .map(statement -> statement.replaceFirst("\\s+TO millrace$", ""))
            .toList();
    clickHouseUser = new ClickHouseUser(new Credentials("millrace", PASSWORD), grants);
    var mongoStart = start(() -> MongoDeployment.replicaSet(folder.resolve("mongodb"), 1, options));
    var kafkaStart = start(() -> SecuredKafka.start(folder, ca, ADMIN, CAPTURE, LOAD));
    var registryStart =
        start(
            () ->
                StandaloneRegistry.secured(
                    folder,
                    Map.of(ADMIN, "sr-admin", CAPTURE, "sr-developer", LOAD, "sr-readonly")));
    clickHouse =
        start(
                () ->
                    StandaloneClickHouse.start(
                        folder,
                        ZoneId.of("Asia/Kathmandu"),
                        ClickHouseUser.admin(ADMIN),
                        clickHouseUser))
            .join();
    mongo = mongoStart.join();
    kafka = kafkaStart.join();
    registry = registryStart.join();
    asAdmin =
        new SharedServers(
            new Mongo(mongo.uri(), mongo.connect()),
            new Kafka(kafka.bootstrapServers(), kafka.clientProperties(ADMIN)),
            new Registry(withLogin(registry.url())),
            new ClickHouse(withLogin(clickHouse.url())),
            Optional.empty());
  }

  /** The tests' own clients, which may do anything. */
  public SharedServers asAdmin() {
    return asAdmin;
  }

  /** Makes a JVM trust the servers' authority. */
  public String trustOptions() {
    return "-Djavax.net.ssl.trustStore=%s -Djavax.net.ssl.trustStorePassword=%s"
        .formatted(ca.trustStore(), ca.trustStorePassword());
  }

  /** Runs the manual's commands for MongoDB and Kafka, and puts the jobs' users in the file. */
  public void admit(Pipeline pipeline) {
    mongoCommands(pipeline).forEach(asAdmin.mongo()::admin);
    String acls = manual.section("Kafka").replace("shop", pipeline.name()).blocks("sh").get(0);
    acls.replace("\\\n", "")
        .lines()
        .filter(line -> line.startsWith("kafka-acls.sh"))
        .forEach(command -> asAdmin.kafka().allow(rights(command)));
    pipeline
        .file()
        .source("uri", "mongodb://" + mongo.hosts() + "/?replicaSet=rs0&tls=true")
        .source("username", "millrace")
        .source("password", quoted(PASSWORD))
        .kafka("registry.url", registry.url())
        .kafka("registry.password", quoted(ASCII_PASSWORD))
        .sink("jdbc-url", "jdbc:clickhouse:" + clickHouse.url())
        .sink("username", "millrace")
        .sink("password", quoted(PASSWORD));
  }

  /** Makes capture's MongoDB user again. */
  public void addMongoUser(Pipeline pipeline) {
    mongoCommands(pipeline)
        .filter(it -> it.contains("createUser") && !it.contains("millrace_all"))
        .forEach(asAdmin.mongo()::admin);
  }

  /** Restarts Kafka without the jobs' users, and again with them once the work is done. */
  public void withoutKafkaUsers(Runnable work) {
    kafka.startFor();
    work.run();
    kafka.startFor(CAPTURE, LOAD);
  }

  /** The same for ClickHouse. */
  public void withoutClickHouseUser(Runnable work) {
    clickHouse.startFor(ClickHouseUser.admin(ADMIN));
    work.run();
    clickHouse.startFor(ClickHouseUser.admin(ADMIN), clickHouseUser);
  }

  private Stream<String> mongoCommands(Pipeline pipeline) {
    return manual
        .section("MongoDB")
        .replace("app_db", pipeline.name())
        .replace("PASSWORD", PASSWORD)
        .statements("js")
        .stream()
        .map(command -> command.replaceFirst("(?s).*db\\.adminCommand\\((.*)\\)", "$1"));
  }

  /** A copy of the file that logs in to Kafka and the registry as capture or as load. */
  public PipelineFile as(String job, PipelineFile file) {
    String properties =
        kafka.clientProperties(new Credentials(job, ASCII_PASSWORD)).entrySet().stream()
            .map(property -> property.getKey() + ": " + quoted(property.getValue()))
            .collect(joining(", ", "{", "}"));
    return file.copy().kafka("properties", properties).kafka("registry.username", job);
  }

  @Override
  public void close() throws Exception {
    asAdmin.mongo().close();
    asAdmin.kafka().close();
    for (AutoCloseable server : started) {
      server.close();
    }
  }

  /** What one {@code kafka-acls.sh --add} grants. */
  private static List<AclBinding> rights(String command) {
    Map<String, List<String>> options = new HashMap<>();
    OPTION
        .matcher(command)
        .results()
        .forEach(
            option ->
                options
                    .computeIfAbsent(option.group(1), unused -> new ArrayList<>())
                    .add(option.group(2)));
    PatternType match =
        PatternType.fromString(
            options
                .getOrDefault("resource-pattern-type", List.of("literal"))
                .get(0)
                .toUpperCase(Locale.ROOT));
    List<AclBinding> rights = new ArrayList<>();
    for (String kind : List.of("topic", "group", "transactional-id")) {
      for (String name : options.getOrDefault(kind, List.of())) {
        for (String operation : options.get("operation")) {
          rights.add(
              new AclBinding(
                  new ResourcePattern(ResourceType.fromString(kind.replace('-', '_')), name, match),
                  new AccessControlEntry(
                      options.get("allow-principal").get(0),
                      "*",
                      AclOperation.fromString(operation.replace("Configs", "_Configs")),
                      AclPermissionType.ALLOW)));
        }
      }
    }
    return rights;
  }

  private <T extends AutoCloseable> CompletableFuture<T> start(Supplier<T> server) {
    return CompletableFuture.supplyAsync(
        () -> {
          T running = server.get();
          started.add(running);
          return running;
        },
        task -> new Thread(task, "server-start").start());
  }

  private static String withLogin(String url) {
    return url.replace("//", "//" + ADMIN.username() + ":" + ADMIN.password() + "@");
  }

  private static String quoted(String text) {
    return "'" + text.replace("'", "''") + "'";
  }
}
