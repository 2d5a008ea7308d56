package io.millrace.schemas;

import org.jspecify.annotations.Nullable;

/**
 * A problem that waiting will not cure. The message names the cause and the fix, holds no secret
 * and no document's contents, and is shown without a stack trace.
 */
public class MillraceException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public MillraceException(String message) {
    super(message);
  }

  public MillraceException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
