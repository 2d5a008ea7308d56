package io.millrace.schemas.control;

import io.millrace.schemas.Namespace;
import java.util.List;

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

  /** By collection: the id of the last resync that a user asked for. */
  public static final Entries<String> REQUESTS = new Entries<>("request", String.class);

  /** By collection: the id of the last request whose resync has finished. */
  public static final Entries<String> ANSWERS = new Entries<>("answer", String.class);

  /** Under {@link Position#NAME}: committed with the records that it covers. */
  public static final Entries<Position> POSITION = new Entries<>("position", Position.class);

  /** By job, part and subtask. */
  public static final Entries<Report> REPORTS = new Entries<>("report", Report.class);

  /** By job: why it last failed. */
  public static final Entries<Failure> FAILURES = new Entries<>("failure", Failure.class);

  /** By collection: something that stays true across restarts, such as a gap in its history. */
  public static final Entries<String> GAPS = new Entries<>("gap", String.class);

  /** By collection name or UUID: the earlier names whose masking rules still apply to it. */
  public static final Entries<Lineage> LINEAGE = new Entries<>("lineage", Lineage.class);

  /** Why a job failed, and when. */
  public record Failure(long atMillis, String message) {}

  /** Names that a collection has had. */
  public record Lineage(List<Namespace> names) {}

  public String key(Object name) {
    return prefix + "/" + name;
  }
}
