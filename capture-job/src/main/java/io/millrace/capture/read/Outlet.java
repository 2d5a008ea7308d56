package io.millrace.capture.read;

/** Where a reading thread hands its batches. */
public interface Outlet {
  /** Waits for room, and returns the batch's number. */
  long emit(Batch batch);

  /** Whether Kafka has committed that batch, and so every earlier one. */
  boolean isCommitted(long batch);
}
