package io.millrace.capture;

import io.millrace.runtime.config.NamePattern;
import io.millrace.runtime.config.Selection;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.schemas.names.Namespace;
import java.util.List;

/** Plain values for tests that reach no server. A collection {@code c} is in the database d. */
public final class TestValues {
  public static final Selection ALL = new Selection(List.of(), List.of());

  private TestValues() {}

  public static Namespace name(String collection) {
    return new Namespace("d", collection);
  }

  /** The words of a table's cell, which is null where it is empty. */
  public static List<String> words(String cell) {
    return cell == null ? List.of() : List.of(cell.split(" +", -1));
  }

  public static List<Namespace> names(String cell) {
    return words(cell).stream().map(TestValues::name).toList();
  }

  public static Selection only(String cell) {
    return new Selection(List.of(), words(cell).stream().map(NamePattern::new).toList());
  }

  public static TopicEntry topic(String collection, int generation, boolean needsResync) {
    return new TopicEntry(
        name(collection), "p.d." + collection, "T1", 2, generation, needsResync, "", "G1", 0);
  }
}
