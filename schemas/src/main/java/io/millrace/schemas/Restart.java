package io.millrace.schemas;

/** Asks Flink to restart the job, because start-up is where what changed is put right. */
public final class Restart extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public Restart(String reason) {
    super(reason, null, false, false);
  }
}
