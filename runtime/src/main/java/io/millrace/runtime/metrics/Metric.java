package io.millrace.runtime.metrics;

/** A number that a job reports, to Flink and to {@code status}. Counts start at each restart. */
public enum Metric {
  READS("numReads"),
  CREATES("numCreates"),
  UPDATES("numUpdates"),
  DELETES("numDeletes"),
  MISFITS("numMisfits"),
  /** Events that lacked an image that scan.full-changelog demands. */
  MISSING_IMAGES("numMissingImages"),
  /** Ids found on more than one shard. */
  DUPLICATE_IDS("numDuplicateIds"),
  ESTIMATED_DOCUMENTS("estimatedDocuments"),
  /** Snapshot chunks that are not finished. */
  CHUNKS_LEFT("numChunksLeft"),
  RESYNCING("isResyncing"),
  CAPTURE_LAG("captureLagMillis"),
  /** How much older the oplog's first entry is than capture's position. */
  OPLOG_HEADROOM("oplogHeadroomSeconds"),
  ROWS("numRows"),
  INSERTS("numInserts"),
  INSERT_TIME("insertTimeMillis"),
  DEAD_LETTERS("numDeadLetters"),
  LOAD_LAG("loadLagMillis"),
  /** Of a table or a collection that cannot go on, while the others do. */
  HELD("isHeld"),
  STUCK("isStuck");

  private final String key;

  Metric(String key) {
    this.key = key;
  }

  /** Its name in Flink's metrics and in a report. */
  public String key() {
    return key;
  }
}
