package io.millrace.system.harness;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;

/** The signals that Java cannot send by itself. */
enum Signal {
  STOP,
  CONT;

  void sendTo(long pid) {
    try {
      Process kill = new ProcessBuilder("sh", "-c", "kill -" + name() + " " + pid).start();
      assertThat(kill.onExit().join().exitValue()).as("kill -%s %d", this, pid).isZero();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
