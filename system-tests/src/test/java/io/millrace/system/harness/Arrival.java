package io.millrace.system.harness;

/** The two ways a document reaches the pipeline. */
public enum Arrival {
  /** It is there before capture first starts. */
  SNAPSHOT,
  /** It is written once capture is streaming. */
  STREAM
}
