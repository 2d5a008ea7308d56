package io.millrace.runtime.retry;

import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;

/** Passes failures on, and words them. */
public final class Failures {
  private static final int MAX_LINE_LENGTH = 400;

  private Failures() {}

  /** A failure, perhaps of another thread, in a form that can be thrown. An Error is thrown. */
  public static RuntimeException unchecked(Throwable failure) {
    if (failure instanceof ExecutionException || failure instanceof CompletionException) {
      return unchecked(
          Objects.requireNonNullElse(failure.getCause(), new IllegalStateException(failure)));
    }
    if (failure instanceof Error error) {
      throw error;
    }
    if (failure instanceof InterruptedException) {
      Thread.currentThread().interrupt();
      return new CancellationException("interrupted");
    }
    return failure instanceof RuntimeException runtime
        ? runtime
        : new IllegalStateException(failure);
  }

  /** One line about a failure. */
  public static String describe(Throwable failure) {
    Throwable cause = failure;
    while (cause.getCause() != null
        && (cause instanceof ExecutionException || cause.getMessage() == null)) {
      cause = cause.getCause();
    }
    String message = cause.getMessage();
    String line =
        message == null ? cause.getClass().getSimpleName() : message.lines().findFirst().orElse("");
    return line.length() > MAX_LINE_LENGTH ? line.substring(0, MAX_LINE_LENGTH) + "..." : line;
  }
}
