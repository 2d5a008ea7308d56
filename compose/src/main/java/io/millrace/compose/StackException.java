package io.millrace.compose;

/** A server could not be fetched, started or stopped. The message is all that the user needs. */
public final class StackException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public StackException(String message) {
    super(message);
  }
}
