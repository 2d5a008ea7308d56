package io.millrace.runtime.control;

import io.millrace.runtime.config.Selection;
import io.millrace.runtime.kafka.TopicEntry;

/**
 * One sort of record on the control topic: JSON under the key {@code <prefix>/<name>}. These are
 * stored formats: a release may add a field, but never change one.
 */
public record Entries<T>(String prefix, Class<T> type) {
  /** By collection. */
  public static final Entries<TopicEntry> TOPICS = new Entries<>("topic", TopicEntry.class);

  /** By subject and version. */
  public static final Entries<SchemaCopy> SCHEMAS = new Entries<>("schema", SchemaCopy.class);

  /** By collection: the generation whose topic has held the whole collection. */
  public static final Entries<Integer> WHOLE = new Entries<>("whole", Integer.class);

  /** By collection: a generation that began without the documents that the collection had. */
  public static final Entries<Integer> PARTIAL = new Entries<>("partial", Integer.class);

  /** By collection: the id of the last resync that was asked for. */
  public static final Entries<String> REQUESTS = new Entries<>("request", String.class);

  /** By collection: the id of the last request whose resync has finished. */
  public static final Entries<String> ANSWERS = new Entries<>("answer", String.class);

  /** Under {@link Position#NAME}: committed with the records that it covers. */
  public static final Entries<Position> POSITION = new Entries<>("position", Position.class);

  /** By job, part and subtask. */
  public static final Entries<Report> REPORTS = new Entries<>("report", Report.class);

  /** By job: the collections that it last selected. */
  public static final Entries<Selection.Stored> SELECTIONS =
      new Entries<>("selection", Selection.Stored.class);

  /** By collection: why capture leaves its changes out for now. A resync follows. */
  public static final Entries<Hold> HOLDS = new Entries<>("hold", Hold.class);

  /** By collection: when {@code millrace remove} deleted its topic. */
  public static final Entries<Long> REMOVALS = new Entries<>("removed", Long.class);

  /** By table: when load last rid it of deleted documents. */
  public static final Entries<Long> PURGES = new Entries<>("purge", Long.class);

  /** By table: the version of each partition's last row at its last purge. */
  public static final Entries<long[]> PURGE_KEPT = new Entries<>("purge-kept", long[].class);

  /** By job: why it last failed. */
  public static final Entries<Failure> FAILURES = new Entries<>("failure", Failure.class);

  /** By collection: something that stays true across restarts, such as a gap in its history. */
  public static final Entries<String> GAPS = new Entries<>("gap", String.class);

  /**
   * By collection: when load last found that a table had gone so far back that it needs a sweep.
   */
  public static final Entries<Long> REWINDS = new Entries<>("rewind", Long.class);

  /** What refuses a collection: the registry, or else Kafka. */
  public record Hold(boolean byRegistry, String reason) {}

  /** Why a job failed, and when. */
  public record Failure(long atMillis, String message) {}

  public String key(Object name) {
    return prefix + "/" + name;
  }
}
