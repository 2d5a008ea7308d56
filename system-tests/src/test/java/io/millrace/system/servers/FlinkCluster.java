package io.millrace.system.servers;

import io.millrace.compose.Loopback;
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

  private final ProcessGroup group;
  private final FlinkHome home;

  private final int restPort = Loopback.freePort();
  private final List<Node> taskManagers = new ArrayList<>();

  private FlinkCluster(ProcessGroup group, Map<String, String> overrides) {
    this.group = group;

    this.home = FlinkHome.assemble(group.dir().resolve("flink"));
    Map<String, String> settings = settings();
    settings.putAll(overrides);
    home.configure(settings);

    add("jobmanager", "jobmanager.sh", restPort, Map.of(), () -> lists("taskmanagers"));
    // A task manager that finds no job manager waits ten seconds before it tries again.
    group.startAll();
    for (int i = 0; i < TASK_MANAGERS; i++) {
      taskManagers.add(addTaskManager("taskmanager-" + i));
    }
    group.startAll();
  }

  /** Returns once both task managers have registered. The settings go into {@code config.yaml}. */
  public static FlinkCluster start(Path dir, Map<String, String> settings) {
    return ProcessGroup.start(dir, group -> new FlinkCluster(group, settings));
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

  public List<Node> taskManagers() {
    return List.copyOf(taskManagers);
  }

  @Override
  public void close() {
    group.close();
  }

  private Node addTaskManager(String name) {
    int port = Loopback.freePort();
    Map<String, String> own =
        Map.of("taskmanager.resource-id", name, "taskmanager.rpc.port", Integer.toString(port));
    return add(name, "taskmanager.sh", port, own, () -> lists(name));
  }

  private Node add(
      String name, String script, int port, Map<String, String> settings, BooleanSupplier joined) {
    return new Node(group.add(name, new FlinkSpec(home.script(script), port, settings, joined)));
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
