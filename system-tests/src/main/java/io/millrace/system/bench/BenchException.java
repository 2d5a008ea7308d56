package io.millrace.system.bench;

/** A run that gives no figure. The message is all that the user needs. */
final class BenchException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  BenchException(String message) {
    super(message);
  }
}
