package io.millrace.system.servers;

import io.millrace.compose.Downloads;

/** The MongoDB releases that can be started. */
public enum MongoVersion {
  V4_2("4.2.15"),
  V5_0("5.0.3"),
  V6_0("6.0.16"),
  V7_0("7.0.34"),
  V8_0(Downloads.MONGODB);

  private final String release;

  MongoVersion(String release) {
    this.release = release;
  }

  public String release() {
    return release;
  }
}
