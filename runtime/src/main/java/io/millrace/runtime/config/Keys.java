package io.millrace.runtime.config;

import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The keys that each part of the file takes. */
enum Keys {
  FILE("the top level", "source kafka sink pipeline transform route"),
  SOURCE(
      "source:",
      """
      type uri scheme hosts username password connection.options database collection
      scan.startup.mode scan.startup.timestamp-millis scan.full-changelog
      initial.snapshotting.pipeline copy.existing.pipeline copy.existing
      scan.incremental.snapshot.chunk.size.mb scan.incremental.snapshot.chunk.samples
      batch.size poll.max.batch.size poll.await.time.ms poll.await.timeout.ms
      heartbeat.interval.ms resync.rate accept-cluster accept-unmasked
      """
          + String.join(" ", SourceReader.WITHOUT_EFFECT.keySet())),
  KAFKA(
      "kafka:",
      """
      bootstrap.servers registry.url registry.username registry.password partitions delivery
      replication.factor properties topic.properties
      """),
  SINK(
      "sink:",
      "type jdbc-url username password table.prefix cluster batch.size batch.bytes"
          + " flush.interval-ms deletion-vectors"),
  PIPELINE(
      "pipeline:",
      "name state-dir parallelism checkpoint.interval local-time-zone schema.change.behavior"
          + " metrics.port"),
  TRANSFORM("a transform: rule", "source-table include exclude hash hash.key description"),
  ROUTE(
      "a route: entry",
      "source-table sink-table replace-symbol description deletes mode order-by partition-by ttl"
          + " columns"),
  COLUMN("a column of columns:", "from type");

  /** Keys of Flink CDC's transforms, and what does their work here. */
  private static final Map<String, String> FLINK_CDC_TRANSFORMS =
      Map.of(
          "projection",
          "Choose fields with include: or exclude:, and rename or retype them with a route's"
              + " columns:.",
          "filter",
          "Every document is kept. Filter in a ClickHouse view, or limit the snapshot with"
              + " source.initial.snapshotting.pipeline.",
          "primary-keys",
          "Rows are keyed by _id. Sort a table with a route's order-by:.",
          "partition-keys",
          "Partition a table with a route's partition-by:.");

  private final String place;
  private final String names;

  Keys(String place, String names) {
    this.place = place;
    this.names = names;
  }

  List<String> names() {
    return List.of(names.strip().split("\\s+"));
  }

  /** Says that a key is not known here, and what was most likely meant. */
  String explainUnknown(String key) {
    if (this == TRANSFORM && FLINK_CDC_TRANSFORMS.containsKey(key)) {
      return "Flink CDC's '" + key + "' is not supported. " + FLINK_CDC_TRANSFORMS.get(key);
    }
    // In password:secret or password=secret, the value has become part of the key.
    String name = key.replaceFirst("(?s)[:= ].*", "");
    if (names().contains(name)) {
      return "write '" + name + ": value', with a colon and then a space.";
    }
    String unknown = "unknown key '%s' in %s".formatted(name, place.replaceFirst(":$", ""));
    String nearest = nearest(name);
    Optional<Keys> home = Stream.of(values()).filter(k -> k.names().contains(name)).findFirst();
    if (home.isPresent() && distance(name, nearest) > 2) {
      return "%s. It belongs in %s; check its indentation."
          .formatted(unknown, home.get().place.replaceFirst(":$", ""));
    }
    return "%s. The nearest known key is '%s'.".formatted(unknown, nearest);
  }

  private String nearest(String key) {
    return names().stream()
        .min(
            Comparator.comparing((String known) -> distance(key, known) > 2)
                .thenComparing(known -> !known.contains(key) && !key.contains(known))
                .thenComparing(known -> distance(key, known)))
        .orElseThrow();
  }

  /** Levenshtein distance. */
  private static int distance(String from, String to) {
    int[] row = new int[to.length() + 1];
    for (int j = 0; j < row.length; j++) {
      row[j] = j;
    }
    for (int i = 0; i < from.length(); i++) {
      int diagonal = row[0]++;
      for (int j = 1; j < row.length; j++) {
        int replace = diagonal + (from.charAt(i) == to.charAt(j - 1) ? 0 : 1);
        diagonal = row[j];
        row[j] = Math.min(replace, Math.min(row[j], row[j - 1]) + 1);
      }
    }
    return row[to.length()];
  }
}
