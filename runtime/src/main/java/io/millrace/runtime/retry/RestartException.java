package io.millrace.runtime.retry;

/** Asks Flink to restart the job, because start-up is where what changed is put right. */
public final class RestartException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public RestartException(String reason) {
    super(reason, null, false, false);
  }
}
