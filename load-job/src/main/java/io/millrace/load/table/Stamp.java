package io.millrace.load.table;

import io.millrace.runtime.config.Route;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.schemas.names.Names;
import java.util.Collection;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What one incarnation of a table says about itself. It is the name and the comment of a column
 * that stores nothing. Each insert names that column, so it fails on any other incarnation.
 *
 * @param token new each time that the table is made or rebuilt
 * @param options those it was made with, which hold until a replay applies others
 * @param filled by {@link TopicEntry#logId} and partition, the offset before which a replay has
 *     loaded everything
 * @param generations by collection, that of the newest topic that has been loaded into it
 * @param topics by collection, the topic that had that generation; absent in format 1
 * @param ids the kinds that its rows have had; absent in format 1, whose tables lack {@link
 *     IdColumn#KEY}
 * @param vector whether the view reads it through its {@link DeletionVector}
 * @param copiedFrom the server's id of the table whose rows a migration copied into it
 */
public record Stamp(
    String token,
    Route.Options options,
    Map<String, Map<Integer, Long>> filled,
    @Nullable Map<String, Integer> generations,
    @Nullable Map<String, Log> topics,
    @Nullable Set<IdKind> ids,
    boolean vector,
    @Nullable String copiedFrom) {

  /** A topic's name, and its {@link TopicEntry#logId}. */
  public record Log(String topic, String id) {}

  /** How the versions that a topic gives compare with those that the table may hold. */
  enum Rank {
    /** They are higher, or of the same records. */
    SAFE,
    /** They may be equal or lower, and a new generation of the topic cures that. */
    SPENT,
    /** Another pipeline has fed the table since, and would do so again. */
    OUTRANKED
  }

  public static Stamp fresh(Route.Options options) {
    return new Stamp(
        UUID.randomUUID().toString().substring(0, 8),
        options,
        Map.of(),
        null,
        null,
        Set.of(),
        false,
        null);
  }

  int generationOf(TopicEntry topic) {
    return generations == null ? 0 : generations.getOrDefault(topic.namespace().toString(), 0);
  }

  Rank rankOf(TopicEntry topic) {
    Log last = topics == null ? null : topics.get(topic.namespace().toString());
    if (generationOf(topic) == topic.generation()) {
      return last == null || last.id().equals(topic.logId()) ? Rank.SAFE : Rank.SPENT;
    }
    if (generationOf(topic) < topic.generation()) {
      return Rank.SAFE;
    }
    return last != null && last.topic().equals(topic.topic()) ? Rank.SPENT : Rank.OUTRANKED;
  }

  Stamp fedBy(Collection<TopicEntry> feeding, boolean ignoreDeletes) {
    Map<String, Integer> newest = new TreeMap<>(generations == null ? Map.of() : generations);
    Map<String, Log> logs = new TreeMap<>(topics == null ? Map.of() : topics);
    for (TopicEntry topic : feeding) {
      if (rankOf(topic) == Rank.SAFE) {
        newest.put(topic.namespace().toString(), topic.generation());
        logs.put(topic.namespace().toString(), new Log(topic.topic(), topic.logId()));
      }
    }
    return new Stamp(
        token,
        options.withIgnoreDeletes(ignoreDeletes),
        filled,
        newest,
        logs,
        ids,
        vector,
        copiedFrom);
  }

  /** The stamp once these collections' rows have been deleted. */
  public Stamp without(Set<String> collections) {
    Map<String, Integer> newest = new TreeMap<>(generations == null ? Map.of() : generations);
    Map<String, Log> logs = new TreeMap<>(topics == null ? Map.of() : topics);
    newest.keySet().removeAll(collections);
    logs.keySet().removeAll(collections);
    return new Stamp(token, options, filled, newest, logs, ids, vector, copiedFrom);
  }

  public Stamp filledTo(Map<String, Map<Integer, Long>> positions) {
    return new Stamp(token, options, positions, generations, topics, ids, vector, copiedFrom);
  }

  public Stamp withIds(Set<IdKind> kinds) {
    return new Stamp(
        token, options, filled, generations, topics, new TreeSet<>(kinds), vector, copiedFrom);
  }

  public Stamp withVector(boolean used) {
    return new Stamp(token, options, filled, generations, topics, ids, used, copiedFrom);
  }

  public Stamp copyOf(String tableId) {
    return new Stamp(token, options, filled, generations, topics, ids, vector, tableId);
  }

  public String guardColumn() {
    return Names.GUARD_PREFIX + token;
  }

  /** An ALTER drops one revision's constraint and adds the next, so of two at once one fails. */
  String constraint(int revision) {
    return "millrace_" + token + "_" + revision;
  }

  /** The revision in a table's definition; 0 if someone has dropped the constraint. */
  int revisionIn(String definition) {
    Matcher found =
        Pattern.compile("CONSTRAINT millrace_" + token + "_(\\d+) ").matcher(definition);
    return found.find() ? Integer.parseInt(found.group(1)) : 0;
  }
}
