package io.millrace.system.harness;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.mongodb.client.MongoClient;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.apache.kafka.common.IsolationLevel;

/**
 * One pipeline under test. Its unique name is also the name of its MongoDB and ClickHouse
 * databases. The file and the output of each launch stay in {@code target/runs/<name>}.
 */
public final class Pipeline implements AutoCloseable {
  /** The collection that {@link #awaitCaptured} writes to. A file that lists names must list it. */
  public static final String PULSE = "pulse";

  private static final int WIRE_VERSION_WITH_IMAGES = 17;

  private final SharedServers servers;
  private final Waiter waiter = new Waiter();
  private final Map<String, String> environment = new HashMap<>();
  private final Path folder;
  private final String name;
  private final MongoClient mongo;
  private final Registry registry;
  private final ClickHouse clickHouse;
  private final PipelineFile file;
  private final Source pulse;
  private Path launcher = Job.LAUNCHER;
  private int launches;
  private int pulses;

  /** A pipeline on the shared servers that selects every collection of its database. */
  public Pipeline(String label) {
    this(label, SharedServers.get().mongo());
  }

  /** A pipeline with a ClickHouse of its own. */
  public Pipeline(String label, ClickHouse clickHouse) {
    this(label, SharedServers.get(), SharedServers.get().mongo(), clickHouse);
  }

  /** A pipeline with a Kafka of its own. */
  public Pipeline(String label, Kafka kafka) {
    this(label, SharedServers.get().with(kafka));
  }

  /** A pipeline with a registry of its own. */
  public Pipeline(String label, Registry registry) {
    this(label, SharedServers.get().with(registry));
  }

  /** A pipeline with a MongoDB of its own. */
  public Pipeline(String label, Mongo mongo) {
    this(label, SharedServers.get(), mongo, SharedServers.get().clickHouse());
  }

  /** A pipeline with all four servers of its own. */
  public Pipeline(String label, SharedServers own) {
    this(label, own, own.mongo(), own.clickHouse());
  }

  private Pipeline(String label, SharedServers servers, Mongo mongo, ClickHouse clickHouse) {
    this.servers = servers;
    this.clickHouse = clickHouse;
    this.folder = Project.newFolder(label);
    this.name = folder.getFileName().toString();
    this.mongo = mongo.client();
    this.registry = servers.registry();
    this.file =
        new PipelineFile(name)
            .source("uri", mongo.uri())
            .source("database", name)
            .source("poll.await.timeout.ms", 100)
            .kafka("bootstrap.servers", kafka().bootstrapServers())
            .kafka("registry.url", registry.url())
            .kafka("partitions", 1)
            .clickHouseAt(URI.create(clickHouse().url()).getAuthority())
            .sink("flush.interval-ms", 100)
            .pipeline("name", name)
            .pipeline("state-dir", "state")
            .pipeline("parallelism", 1)
            .pipeline("checkpoint.interval", "200ms");
    this.pulse = source(PULSE);
    if (mongo.admin("{isMaster: 1}").getNumber("maxWireVersion").intValue()
        >= WIRE_VERSION_WITH_IMAGES) {
      pulse.withImages();
    }
    pulse.insert("{_id: 0}");
  }

  public String name() {
    return name;
  }

  /** Where the files, the output and the state of its launches are. */
  public Path folder() {
    return folder;
  }

  /** The state folder that the file names now. */
  public Path stateFolder() {
    return folder.resolve(file.value("pipeline", "state-dir"));
  }

  public PipelineFile file() {
    return file;
  }

  public Kafka kafka() {
    return servers.kafka();
  }

  public ClickHouse clickHouse() {
    return clickHouse;
  }

  public Registry registry() {
    return registry;
  }

  /** A proxy to the shared MongoDB, which later launches go through. */
  public Proxy proxyMongo() {
    Proxy proxy = new Proxy(servers.mongo().address());
    file.mongoAt(proxy.address());
    return proxy;
  }

  public Proxy proxyKafka() {
    Proxy proxy = Proxy.kafka(kafka().bootstrapServers());
    file.kafka("bootstrap.servers", proxy.address());
    return proxy;
  }

  public Proxy proxyRegistry() {
    Proxy proxy = new Proxy(registry.url());
    file.registryAt(proxy.address());
    return proxy;
  }

  public Proxy proxyClickHouse() {
    Proxy proxy = new Proxy(clickHouse().url());
    file.clickHouseAt(proxy.address());
    return proxy;
  }

  /** The JSON under each key of the control topic. */
  public Map<String, String> controlEntries() {
    Map<String, String> entries = new HashMap<>();
    kafka()
        .read(name + ".control", IsolationLevel.READ_UNCOMMITTED)
        .forEach(
            record ->
                entries.compute(
                    new String(record.key(), UTF_8),
                    (key, old) ->
                        record.value() == null ? null : new String(record.value(), UTF_8)));
    return entries;
  }

  /** How many records the dead-letter topic holds. */
  public long deadLetters() {
    return kafka().topics(name + ".dead-letters").stream()
        .mapToLong(topic -> kafka().read(topic, IsolationLevel.READ_COMMITTED).size())
        .sum();
  }

  /** Sets an environment variable for later launches. */
  public void setEnvironment(String variable, String value) {
    environment.put(variable, value);
  }

  public void limitHeap(int mebibytes) {
    setEnvironment("MILLRACE_JAVA_OPTS", ClassArchive.optionsToUse() + " -Xmx" + mebibytes + "m");
  }

  /** Has later launches use another launcher than the checkout's. */
  public void useLauncher(Path other) {
    launcher = other;
  }

  public void useThisRelease() {
    launcher = Job.LAUNCHER;
  }

  public Source source(String collection) {
    return source(name, collection);
  }

  /** One of a pair of collections that differ only in how their documents arrive. */
  public Source source(String collection, Arrival arrival) {
    return source(collection + "-" + arrival.name().toLowerCase(Locale.ROOT));
  }

  /** A collection of another database, whose name must contain the pipeline's. */
  public Source source(String database, String collection) {
    Topic topic = new Topic(name + "." + database + "." + collection, kafka(), registry, waiter);
    return new Source(
        mongo, database, collection, new Table(clickHouse(), waiter, database, collection), topic);
  }

  public Table table(String table) {
    return table(name, table);
  }

  public Table table(String database, String table) {
    return new Table(clickHouse(), waiter, database, table);
  }

  public Job capture() {
    return start(file, "capture");
  }

  public Job load() {
    return start(file, "load");
  }

  public Job run() {
    return start(file, "run");
  }

  /** Runs both jobs, calling {@code fill} before they start and again once capture streams. */
  public Job runAround(Consumer<Arrival> fill) {
    fill.accept(Arrival.SNAPSHOT);
    Job job = run();
    awaitCaptured();
    fill.accept(Arrival.STREAM);
    return job;
  }

  /** Starts {@code millrace COMMAND FILE ARGUMENTS}. */
  public Job start(String command, String... arguments) {
    return start(file, command, arguments);
  }

  public synchronized Job start(PipelineFile version, String command, String... arguments) {
    Path log = folder.resolve(String.format(Locale.ROOT, "%02d-%s", ++launches, command));
    Path yaml = Path.of(log + ".yaml");
    try {
      Files.writeString(yaml, version.yaml());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    List<String> line = new ArrayList<>(List.of(command, yaml.toString()));
    line.addAll(List.of(arguments));
    Job job = Job.launch(launcher, log, environment, line);
    waiter.watch(job);
    return job;
  }

  /** Runs {@code status} until its JSON passes the assertion, and returns that JSON. */
  public Status awaitStatus(String what, Consumer<Status> assertion) {
    List<Status> seen = new ArrayList<>();
    await(
        what,
        () -> {
          Job command = start("status", "--json");
          int exitStatus = command.awaitExit(Waiter.PATIENCE);
          JsonNode json = command.json();
          assertThat(exitStatus)
              .as(command::report)
              .isEqualTo(json.path("healthy").asBoolean() ? 0 : 1);
          seen.add(0, new Status(json));
          assertion.accept(seen.get(0));
        });
    return seen.get(0);
  }

  public void awaitHealth() {
    awaitStatus("health", status -> assertThat(status.healthy()).as("%s", status).isTrue());
  }

  /** Waits until capture is streaming and has committed every change made before this call. */
  public void awaitCaptured() {
    int first = pulses + 1;
    await(
        "capture to stream",
        () -> {
          // A write made before capture takes its starting point arrives only as a snapshot row.
          pulse.insert("{_id: " + ++pulses + "}");
          assertThat(pulse.topic().events())
              .as("streamed writes to " + PULSE)
              .anyMatch(
                  event ->
                      event.op().equals("c")
                          && event.idType().equals("number")
                          && Integer.parseInt(event.id()) >= first);
        });
  }

  public void await(String what, Runnable assertion) {
    waiter.await(what, assertion);
  }

  public void await(String what, Duration patience, Runnable assertion) {
    waiter.await(what, patience, assertion);
  }

  /** See {@link Waiter#awaitClosely}. */
  public void awaitClosely(String what, Runnable assertion) {
    waiter.awaitClosely(what, assertion);
  }

  public void awaitTrue(String what, BooleanSupplier condition) {
    awaitClosely(what, () -> assertThat(condition.getAsBoolean()).isTrue());
  }

  /** For a time that the product itself counts. Unlike a sleep, it ends early if a job dies. */
  public void awaitElapsed(String what, Duration time) {
    long began = System.nanoTime();
    await(
        what,
        time.plus(Waiter.PATIENCE),
        () -> assertThat(Duration.ofNanos(System.nanoTime() - began)).isGreaterThan(time));
  }

  /** Waits until the job has printed each of these. */
  public void awaitOutput(Job job, String... expected) {
    await("the job's output", () -> assertThat(job.output()).contains(expected));
  }

  /** Kills the jobs. Removes databases and topics too, unless {@code -Dmillrace.keep.data}. */
  @Override
  public void close() {
    waiter.jobs().forEach(Job::close);
    if (Boolean.getBoolean("millrace.keep.data")) {
      return;
    }
    for (String database : mongo.listDatabaseNames()) {
      if (database.contains(name)) {
        mongo.getDatabase(database).drop();
      }
    }
    for (String database : clickHouse().rows("SHOW DATABASES LIKE '%" + name + "%'")) {
      clickHouse().execute("DROP DATABASE `" + database + "`");
    }
    kafka().delete(kafka().topics(name));
  }
}
