package io.millrace.compose;

/** A user of a server that a test starts. */
public record Credentials(String username, String password) {
  @Override
  public String toString() {
    return username + ":***";
  }
}
