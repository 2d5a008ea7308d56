package io.millrace.capture.change;

/** Where a reading thread hands its batches. */
public interface BatchOutput {
  ChangeBatch newBatch();

  /** Waits for room, and returns the batch's number. */
  long emit(ChangeBatch batch);

  /** Whether Kafka has committed that batch, and so every earlier one. */
  boolean isCommitted(long batch);
}
