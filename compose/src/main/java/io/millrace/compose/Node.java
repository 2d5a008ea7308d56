package io.millrace.compose;

import java.nio.file.Path;

/** One process of a deployment, for a test to break and mend. */
public final class Node {
  private final Daemon daemon;
  private final int port;

  Node(Daemon daemon, int port) {
    this.daemon = daemon;
    this.port = port;
  }

  /** Host and port. */
  public String address() {
    return Loopback.address(port);
  }

  public boolean isRunning() {
    return daemon.pid().isPresent();
  }

  public long pid() {
    return daemon
        .pid()
        .orElseThrow(() -> new StackException("Nothing is running at " + address() + "."));
  }

  /** Sends SIGKILL, and returns once the process is gone. */
  public void kill() {
    daemon.kill();
  }

  /** Freezes the process. Its connections stay open and get no answer. */
  public void pause() {
    daemon.pause();
  }

  public void resume() {
    daemon.resume();
  }

  /** The folder that the process stores everything in. */
  public Path data() {
    return daemon.data();
  }

  /** Copies the data as a snapshot of the disk would. */
  public void backUp() {
    daemon.backUp();
  }

  /** Kills the process and gives it the data of its last backup, for the next {@link #restart}. */
  public void putBackupBack() {
    daemon.putBackupBack();
  }

  /** Returns once the process answers again, with the data of its last backup. */
  public void restore() {
    putBackupBack();
    restart();
  }

  /** Kills the process if it runs, and returns once it answers again, with its data. */
  public void restart() {
    daemon.kill();
    daemon.start();
  }
}
