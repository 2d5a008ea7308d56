package io.millrace.system.servers;

import io.millrace.compose.Await;
import io.millrace.compose.Downloads;
import io.millrace.compose.FileUtils;
import io.millrace.compose.ServerProcess;
import io.millrace.compose.ServerSpec;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;

/** The processes that one test owns. They end when it closes them, fails to start, or exits. */
final class ProcessGroup implements AutoCloseable {
  private final Path dir;
  private final Downloads downloads = new Downloads(System.err::println);
  private final List<ServerProcess> processes = new CopyOnWriteArrayList<>();
  private final ShutdownHook killAll =
      ShutdownHook.run(() -> processes.forEach(ServerProcess::kill));

  private ProcessGroup(Path dir) {
    this.dir = FileUtils.folder(dir);
  }

  /** Leaves no process behind if the work throws. */
  static <T> T start(Path dir, Function<ProcessGroup, T> work) {
    ProcessGroup group = new ProcessGroup(dir);
    try {
      return work.apply(group);
    } catch (RuntimeException e) {
      group.close();
      throw e;
    }
  }

  Path dir() {
    return dir;
  }

  /** A process that is not started yet. */
  ServerProcess add(String name, ServerSpec spec) {
    ServerProcess process = new ServerProcess(name, dir.resolve(name), spec, downloads);
    processes.add(process);
    return process;
  }

  /** Kills a process, and starts another on its data. */
  ServerProcess replace(String name, ServerSpec spec) {
    processes.stream()
        .filter(it -> it.directory().path().endsWith(name))
        .forEach(ServerProcess::kill);
    ServerProcess process = add(name, spec);
    process.start();
    return process;
  }

  void startAll() {
    Await.forAll(processes, ServerProcess::start);
  }

  @Override
  public void close() {
    killAll.runNow();
  }
}
