package io.millrace.system.servers;

/** A user of a server that a test starts. */
public record Credentials(String username, String password) {
  @Override
  public String toString() {
    return username + ":***";
  }
}
