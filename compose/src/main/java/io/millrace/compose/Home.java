package io.millrace.compose;

import java.nio.file.Path;

/** One server's folder. Its path on a command line is also what marks a process as that server. */
record Home(Path path) {
  /** Everything that the server stores. */
  Path data() {
    return path.resolve("data");
  }

  Path backup() {
    return path.resolve("backup");
  }

  Path log() {
    return path.resolve("server.log");
  }

  Path file(String name) {
    return path.resolve(name);
  }
}
