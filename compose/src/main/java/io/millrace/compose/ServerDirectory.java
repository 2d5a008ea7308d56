package io.millrace.compose;

import java.nio.file.Path;

/** One server's folder. Its path on a command line is also what marks a process as that server. */
public record ServerDirectory(Path path) {
  /** Everything that the server stores. */
  public Path data() {
    return path.resolve("data");
  }

  Path log() {
    return path.resolve("server.log");
  }

  public Path file(String name) {
    return path.resolve(name);
  }
}
