package io.millrace.system.harness;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import io.millrace.system.servers.FlinkCluster;
import io.millrace.system.servers.Node;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A Flink cluster, used as an operator would: by the {@code flink} command and the web UI's API.
 */
public final class Cluster implements AutoCloseable {
  private static final Pattern SUBMITTED = Pattern.compile("submitted with JobID (\\w{32})");
  private static final Pattern SAVEPOINT = Pattern.compile("Savepoint completed. Path: (\\S+)");

  /** Each job that is submitted loads its classes anew, in each process, with no archive. */
  private static final String LIGHT_JVM =
      "-XX:+UseSerialGC -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote";

  private static final String BOUNDARY = "millrace-form-boundary";

  private final Path folder = Project.newFolder("flink");
  private final FlinkCluster flink;
  private final List<Job> commands = new ArrayList<>();

  /** Starts it, with more options for each of its JVMs and for the command's. */
  public Cluster(String javaOptions) {
    Map<String, String> settings = new HashMap<>();
    for (String process : List.of("jobmanager", "taskmanager", "client")) {
      settings.put(
          "env.java.opts." + process, String.join(" ", Job.JAVA_OPTIONS, LIGHT_JVM, javaOptions));
    }
    settings.put("execution.checkpointing.dir", folder.resolve("checkpoints").toUri().toString());
    // Under a cluster's own pause, the stream would not begin for this long after the snapshot.
    settings.put("execution.checkpointing.min-pause", "2min");
    flink = FlinkCluster.start(folder, settings);
  }

  /** Runs {@code flink run}, and returns the job's id. */
  public String run(String job, PipelineFile file, Map<String, String> env, String... options) {

    Path yaml = folder.resolve(commands.size() + "-" + job + ".yaml");
    try {
      Files.writeString(yaml, file.yaml());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    List<String> arguments = new ArrayList<>(List.of("run", "--detached"));
    arguments.addAll(List.of(options));
    arguments.addAll(List.of(jar(job).toString(), yaml.toString()));
    return find(SUBMITTED, flink(env, arguments).awaitExit(0));
  }

  /** Uploads the jar and runs it with the file inline, as the web UI does. Returns the job's id. */
  public String upload(String job, PipelineFile file, @Nullable String savepoint) {
    ByteArrayOutputStream form = new ByteArrayOutputStream();
    form.writeBytes(
        ("--"
                + BOUNDARY
                + "\r\nContent-Disposition: form-data; name=\"jarfile\"; filename=\"job.jar\"\r\n"
                + "Content-Type: application/x-java-archive\r\n\r\n")
            .getBytes(UTF_8));
    form.writeBytes(read(jar(job)));
    form.writeBytes(("\r\n--" + BOUNDARY + "--\r\n").getBytes(UTF_8));
    String stored =
        post("/jars/upload", "multipart/form-data; boundary=" + BOUNDARY, form.toByteArray())
            .path("filename")
            .asText();
    String request =
        JsonNodeFactory.instance
            .objectNode()
            .put("programArgs", "base64:" + base64(file))
            .put("savepointPath", savepoint)
            .toString();
    String path = "/jars/" + Path.of(stored).getFileName() + "/run";
    return post(path, "application/json", request.getBytes(UTF_8)).path("jobid").asText();
  }

  /** The file as {@link #upload} sends it. */
  public static String base64(PipelineFile file) {
    return Base64.getEncoder().encodeToString(file.yaml().getBytes(UTF_8));
  }

  /** Runs {@code flink stop}, and returns the savepoint's URI. */
  public String stop(String id) {
    String into = folder.resolve("savepoints").toUri().toString();
    return find(
        SAVEPOINT, flink(Map.of(), List.of("stop", "--savepointPath", into, id)).awaitExit(0));
  }

  public void cancel(String id) {
    flink(Map.of(), List.of("cancel", id)).awaitExit(0);
  }

  /**
   * The checkpoint that a job has left on disk. The web UI's can be a few seconds old, and gone.
   */
  public String retainedCheckpoint(String id) {
    List<Path> left =
        files(folder.resolve("checkpoints").resolve(id)).stream()
            .filter(file -> file.endsWith("_metadata"))
            .toList();
    assertThat(left).hasSize(1);
    return left.get(0).getParent().toUri().toString();
  }

  public JsonNode get(String path) {
    return Http.get(flink.restUrl() + path);
  }

  public String state(String id) {
    return get("/jobs/" + id).path("state").asText();
  }

  /** Each failure that the job has had, with its stack trace. */
  public List<String> failures(String id) {
    return get("/jobs/" + id + "/exceptions")
        .path("exceptionHistory")
        .findValuesAsText("stacktrace");
  }

  /** The task manager of each of the job's subtasks. */
  public List<String> placement(String id) {
    return vertices(id).stream()
        .flatMap(vertex -> get(vertex).findValuesAsText("taskmanager-id").stream())
        .toList();
  }

  public List<Node> taskManagers() {
    return flink.taskManagers();
  }

  /** All that the cluster shows or keeps for an operator, by its name: pages, logs and state. */
  public Map<String, String> everythingShown() {
    List<String> pages =
        new ArrayList<>(
            List.of(
                "/jars",
                "/jobmanager/config",
                "/jobmanager/environment",
                "/jobmanager/thread-dump"));
    get("/taskmanagers")
        .findValuesAsText("id")
        .forEach(id -> pages.add("/taskmanagers/" + id + "/thread-dump"));
    for (String id : get("/jobs").findValuesAsText("id")) {
      Stream.of(
              "",
              "/config",
              "/plan",
              "/exceptions",
              "/checkpoints",
              "/checkpoints/config",
              "/accumulators",
              "/jobmanager/config")
          .forEach(page -> pages.add("/jobs/" + id + page));
      pages.addAll(vertices(id));
    }
    Map<String, String> shown = new HashMap<>();
    pages.forEach(page -> shown.put(page, Http.text(flink.restUrl() + page)));
    commands.forEach(
        command -> shown.put("command " + commands.indexOf(command), command.output()));
    List<Path> processes =
        Stream.of("jobmanager", "taskmanager-0", "taskmanager-1")
            .map(name -> folder.resolve(name).resolve("server.log"))
            .toList();
    Stream.of(processes, files(flink.logs()), files(folder.resolve("savepoints")))
        .flatMap(List::stream)
        .forEach(
            file -> shown.put(folder.relativize(file).toString(), new String(read(file), UTF_8)));
    return shown;
  }

  @Override
  public void close() {
    commands.forEach(Job::close);
    flink.close();
  }

  private List<String> vertices(String id) {
    return get("/jobs/" + id)
        .path("vertices")
        .valueStream()
        .map(vertex -> "/jobs/" + id + "/vertices/" + vertex.path("id").asText())
        .toList();
  }

  private Job flink(Map<String, String> env, List<String> arguments) {
    Path log = folder.resolve(commands.size() + "-" + arguments.get(0));
    Job command = Job.launch(flink.flink(), log, env, arguments);
    commands.add(command);
    return command;
  }

  private JsonNode post(String path, String type, byte[] body) {
    return Http.json(new String(Http.post(flink.restUrl() + path, type, body), UTF_8));
  }

  private static String find(Pattern pattern, Job command) {
    Matcher match = pattern.matcher(command.output());
    assertThat(match.find()).as(command::report).isTrue();
    return match.group(1);
  }

  private static Path jar(String job) {
    Path jar = Project.ROOT.resolve(job + "-job/target/" + job + "-job.jar");
    assertThat(jar).as("the job's jar, which -Dthin leaves out").exists();
    return jar;
  }

  private static List<Path> files(Path root) {
    try (Stream<Path> all = Files.exists(root) ? Files.walk(root) : Stream.empty()) {
      return all.filter(Files::isRegularFile).toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static byte[] read(Path file) {
    try {
      return Files.readAllBytes(file);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
