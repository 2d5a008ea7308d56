package io.millrace.runtime.retry;

import io.millrace.schemas.MillraceException;

/**
 * A server does not let this user in. That ends a command, but a running job waits for the
 * operator.
 */
public final class LoginRefusedException extends MillraceException {
  private static final long serialVersionUID = 1L;

  public LoginRefusedException(String message) {
    super(message);
  }
}
