package io.millrace.runtime.retry;

/** A failure that may pass by itself, so that {@link Retrier} tries again. */
public class UnavailableException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public UnavailableException(String message) {
    super(message, null, false, false);
  }
}
