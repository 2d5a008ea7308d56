package io.millrace.compose;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;

/**
 * A standalone Flink 1.20 session cluster: a job manager and two task managers of four slots each.
 * Flink's scripts cannot run from a folder with a space in its path.
 */
public final class FlinkCluster implements AutoCloseable {
  private static final int TASK_MANAGERS = 2;
  private static final String REPORTER = "metrics.reporter.prometheus.";

  private final Fleet fleet;
  private final FlinkHome home;
  private final boolean prometheus;
  private final int restPort = Loopback.freePort();
  private final List<Node> taskManagers = new ArrayList<>();
  private final List<String> metricsUrls = new ArrayList<>();
  private final Node jobManager;

  private FlinkCluster(Fleet fleet, Map<String, String> overrides, boolean prometheus) {
    this.fleet = fleet;
    this.prometheus = prometheus;
    this.home = FlinkHome.assemble(fleet.dir().resolve("flink"), fleet.downloads());
    Map<String, String> settings = settings();
    settings.putAll(overrides);
    home.configure(settings);

    jobManager =
        add("jobmanager", "jobmanager.sh", restPort, Map.of(), () -> lists("taskmanagers"));
    // A task manager that finds no job manager waits ten seconds before it tries again.
    fleet.startAll();
    for (int i = 0; i < TASK_MANAGERS; i++) {
      taskManagers.add(addTaskManager("taskmanager-" + i));
    }
    fleet.startAll();
  }

  /** Returns once both task managers have registered. */
  public static FlinkCluster start(Path dir) {
    return start(dir, Map.of());
  }

  /** The same, with more keys for {@code config.yaml}. */
  public static FlinkCluster start(Path dir, Map<String, String> settings) {
    return Fleet.start(dir, fleet -> new FlinkCluster(fleet, settings, false));
  }

  /**
   * The same, with the Prometheus reporter on. It is not the default because Flink's reporter
   * cannot be bound to loopback, and listens on every interface.
   */
  public static FlinkCluster startWithPrometheus(Path dir, Map<String, String> settings) {
    return Fleet.start(dir, fleet -> new FlinkCluster(fleet, settings, true));
  }

  /** The {@code flink} command, set up for this cluster. */
  public Path flink() {
    return home.script("flink");
  }

  public String restUrl() {
    return Loopback.url(restPort);
  }

  /** Where the job manager, the task managers and the {@code flink} command log. */
  public Path logs() {
    return home.logs();
  }

  public Node jobManager() {
    return jobManager;
  }

  public List<Node> taskManagers() {
    return List.copyOf(taskManagers);
  }

  public List<Long> taskManagerPids() {
    return taskManagers.stream().filter(Node::isRunning).map(Node::pid).toList();
  }

  /** What to scrape, the job manager first. Empty without the reporter. */
  public List<String> metricsUrls() {
    return List.copyOf(metricsUrls);
  }

  @Override
  public void close() {
    fleet.close();
  }

  private Node addTaskManager(String name) {
    int port = Loopback.freePort();
    Map<String, String> own =
        Map.of("taskmanager.resource-id", name, "taskmanager.rpc.port", Integer.toString(port));
    return add(name, "taskmanager.sh", port, own, () -> lists(name));
  }

  private Node add(
      String name, String script, int port, Map<String, String> own, BooleanSupplier joined) {
    Map<String, String> settings = new HashMap<>(own);
    if (prometheus) {
      int metricsPort = Loopback.freePort();
      settings.put(
          REPORTER + "factory.class",
          "org.apache.flink.metrics.prometheus.PrometheusReporterFactory");
      settings.put(REPORTER + "port", Integer.toString(metricsPort));
      metricsUrls.add(Loopback.url(metricsPort) + "/metrics");
    }
    Recipe recipe = new FlinkRecipe(home.script(script), port, settings, joined);
    return new Node(fleet.add(name, recipe), port);
  }

  private boolean lists(String name) {
    return Loopback.get(restPort, "/taskmanagers").orElse("").contains('"' + name + '"');
  }

  private Map<String, String> settings() {
    Map<String, String> settings = new HashMap<>();
    for (String key :
        List.of(
            "jobmanager.bind-host",
            "jobmanager.rpc.address",
            "taskmanager.bind-host",
            "taskmanager.host",
            "rest.address",
            "rest.bind-address")) {
      settings.put(key, Loopback.HOST);
    }
    settings.put("jobmanager.rpc.port", Integer.toString(Loopback.freePort()));
    settings.put("rest.port", Integer.toString(restPort));
    settings.put("env.java.home", System.getProperty("java.home"));
    settings.put("env.pid.dir", home.path().resolve("pids").toString());
    settings.put("jobmanager.memory.process.size", "1280m");
    settings.put("taskmanager.memory.process.size", "1728m");
    // Jobs that keep their state on the heap have no use for managed memory.
    settings.put("taskmanager.memory.managed.fraction", "0.05");
    settings.put("taskmanager.numberOfTaskSlots", "4");
    // A job then crosses the network, as it would on a real cluster.
    settings.put("taskmanager.load-balance.mode", "SLOTS");
    settings.put("heartbeat.interval", "2s");
    settings.put("heartbeat.timeout", "20s");
    return settings;
  }
}
