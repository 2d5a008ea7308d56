package io.millrace.system.servers;

import io.millrace.compose.Executable;
import io.millrace.compose.FileUtils;
import io.millrace.compose.Loopback;
import io.millrace.compose.ServerProcess;
import java.nio.file.Path;
import java.util.List;

/** One process of a deployment, for a test to break and mend. */
public final class Node {
  private final ServerProcess process;

  Node(ServerProcess process) {
    this.process = process;
  }

  /** Host and port. */
  public String address() {
    return Loopback.address(process.port());
  }

  public boolean isRunning() {
    return process.pid().isPresent();
  }

  /** Sends SIGKILL, and returns once the process is gone. */
  public void kill() {
    process.kill();
  }

  /** Freezes the process. Its connections stay open and get no answer. */
  public void pause() {
    process.signal("STOP");
  }

  public void resume() {
    process.signal("CONT");
  }

  /** The folder that the process stores everything in. */
  public Path data() {
    return process.directory().data();
  }

  /** Copies the data as a snapshot of the disk would, with the process frozen meanwhile. */
  public void backUp() {
    backUp(List.of(this));
  }

  /** The same for several processes, at one instant. */
  public static void backUp(List<Node> nodes) {
    nodes.forEach(node -> FileUtils.delete(node.backup()));
    nodes.forEach(Node::pause);
    try {
      nodes.forEach(node -> node.copy(node.data(), node.backup()));
    } finally {
      nodes.forEach(Node::resume);
    }
  }

  public long pid() {
    return process.pid().orElseThrow();
  }

  /** Kills the process and gives it the data of its last backup, for the next {@link #restart}. */
  public void putBackupBack() {
    kill();
    FileUtils.delete(data());
    copy(backup(), data());
  }

  /** Returns once the process answers again, with the data of its last backup. */
  public void restore() {
    putBackupBack();
    restart();
  }

  /** Kills the process if it runs, and returns once it answers again, with its data. */
  public void restart() {
    kill();
    process.start();
  }

  /** Kills the process if it runs, and returns once it answers again, empty. */
  public void wipe() {
    kill();
    FileUtils.delete(data());
    process.start();
  }

  private Path backup() {
    return process.directory().file("backup");
  }

  /** Java's own copy would fill in Kafka's sparse index files. */
  private void copy(Path from, Path to) {
    Executable.require("Install coreutils.", "cp").run(process.directory().path(), "-pR", from, to);
  }
}
