package io.millrace.capture.stream;

import io.millrace.capture.change.ChangeBatch;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Entries;
import io.millrace.schemas.names.Names;
import io.millrace.schemas.names.Namespace;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/**
 * The fields of each collection's shard key, as its events have shown them. An event leaves out a
 * field that its document lacks, so one alone does not tell. For the stream's thread.
 */
final class ShardKeys {
  /** By collection. */
  private static final Entries<Fields> ENTRIES = new Entries<>("shard-key", Fields.class);

  /** Dotted paths, other than {@code _id}. This is a stored format. */
  record Fields(Set<String> paths) {}

  private final Map<Namespace, Set<String>> known = new HashMap<>();

  ShardKeys(ControlTopic control) {
    control
        .all(ENTRIES)
        .forEach((name, fields) -> known.put(Namespace.parse(name), fields.paths()));
  }

  /** Learns from one collection's events, and returns all that is known of it. */
  Set<String> learn(Namespace namespace, List<StreamEvent> events, ChangeBatch batch) {
    Set<String> paths = new TreeSet<>(known.getOrDefault(namespace, Set.of()));
    events.stream()
        .filter(StreamEvent::hasShardKey)
        .forEach(event -> paths.addAll(event.documentKey().keySet()));
    paths.remove(Names.ID);
    set(namespace, paths, batch);
    return paths;
  }

  /** For a name that no longer stands for the same collection. */
  void forget(Namespace namespace, ChangeBatch batch) {
    set(namespace, Set.of(), batch);
  }

  private void set(Namespace namespace, Set<String> paths, ChangeBatch batch) {
    if (!paths.equals(known.getOrDefault(namespace, Set.of()))) {
      known.put(namespace, paths);
      batch.put(ENTRIES, namespace, new Fields(paths));
    }
  }
}
