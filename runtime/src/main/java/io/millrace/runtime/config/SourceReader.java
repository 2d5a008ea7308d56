package io.millrace.runtime.config;

import static java.util.Map.entry;

import io.millrace.runtime.config.SourceSettings.Startup;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.bson.BsonArray;
import org.bson.BsonValue;
import org.bson.json.JsonMode;
import org.bson.json.JsonWriterSettings;

/** Reads {@code source:}. */
final class SourceReader {
  private static final String PARALLEL =
      "pipeline.parallelism sets how many chunks are read at once";
  private static final String NO_QUEUE = "the snapshot is paced by Kafka";

  /** The connector's options that mean nothing here, each with the reason. */
  static final Map<String, String> WITHOUT_EFFECT =
      new TreeMap<>(
          Map.ofEntries(
              entry("connector", "the source is always MongoDB"),
              entry("initial.snapshotting.queue.size", NO_QUEUE),
              entry("copy.existing.queue.size", NO_QUEUE),
              entry("initial.snapshotting.max.threads", PARALLEL),
              entry("copy.existing.max.threads", PARALLEL),
              entry("scan.incremental.snapshot.enabled", "snapshots are always read in chunks"),
              entry("scan.incremental.close-idle-reader.enabled", "readers stay open"),
              entry("scan.cursor.no-timeout", "a chunk whose cursor times out is read again"),
              entry(
                  "scan.incremental.snapshot.unbounded-chunk-first.enabled",
                  "no chunk is held in memory"),
              entry(
                  "scan.incremental.snapshot.backfill.skip",
                  "the stream replays the changes made during a snapshot"),
              entry("scan.newly-added-table.enabled", "new collections are always picked up"),
              entry("chunk-meta.group.size", "the stream needs no list of chunks")));

  private static final int MAX_BATCH = 1_000_000;
  private static final long YEAR_2001_MILLIS = 978_307_200_000L;
  private static final long LAST_CLUSTER_TIME_MILLIS = 0xFFFF_FFFFL * 1000;
  private static final JsonWriterSettings EXACT =
      JsonWriterSettings.builder().outputMode(JsonMode.EXTENDED).build();

  private SourceReader() {}

  static SourceSettings read(Section source, List<NamePattern> histories) {
    source.find("type").ifPresent(type -> type.choice("mongodb", "mongodb-cdc"));
    source.find("heartbeat.interval.ms").ifPresent(beat -> beat.duration(0, Duration.ofDays(1)));
    MongoUri uri = MongoUri.read(source);
    Startup startup = startup(source);
    return new SourceSettings(
        uri.text(),
        uri.hosts(),
        selection(source),
        startup,
        startupTimestampMillis(source, startup),
        source.find("scan.full-changelog").map(Value::flag).orElse(false),
        histories,
        source
            .find("initial.snapshotting.pipeline", "copy.existing.pipeline")
            .map(SourceReader::snapshotFilters)
            .orElse(List.of()),
        source.integer("scan.incremental.snapshot.chunk.size.mb", 64, 1, 1024),
        source.integer("scan.incremental.snapshot.chunk.samples", 20, 1, 10_000),
        source.integer("batch.size", 4096, 1, MAX_BATCH),
        source.integer("poll.max.batch.size", 4096, 1, MAX_BATCH),
        source
            .find("poll.await.time.ms", "poll.await.timeout.ms")
            .map(value -> value.duration(1, Duration.ofMinutes(1)))
            .orElse(Duration.ofMillis(250)),
        source.integer("resync.rate", 0, 0, 100_000_000),
        source.find("accept-cluster").map(Value::text).orElse(null),
        source.find("accept-unmasked").map(ids -> ids.list(Commas::everywhere)).orElse(List.of()));
  }

  static List<String> notices(Section source) {
    List<String> notices = new ArrayList<>();
    WITHOUT_EFFECT.forEach(
        (key, reason) -> {
          if (source.find(key).isPresent()) {
            notices.add("source." + key + " has no effect: " + reason + ".");
          }
        });
    if (source.find("copy.existing").isPresent() && source.find("scan.startup.mode").isPresent()) {
      notices.add("source.copy.existing has no effect: scan.startup.mode decides.");
    }
    return List.copyOf(notices);
  }

  /** The selection for load, which may look at these keys but not resolve them. */
  static Optional<Selection> plainSelection(Section source) {
    List<Value> keys =
        Stream.of("database", "collection").flatMap(key -> source.find(key).stream()).toList();
    return keys.isEmpty() || keys.stream().anyMatch(Value::hasReference)
        ? Optional.empty()
        : Optional.of(selection(source));
  }

  private static Selection selection(Section source) {
    Optional<Value> databases = source.find("database");
    Optional<Value> collections = source.find("collection");
    if (databases.isEmpty() && collections.isEmpty()) {
      throw source.error("needs database or collection. For every database, write 'database: .*'.");
    }
    return new Selection(
        databases.map(Value::patterns).orElse(List.of()),
        collections.map(Value::patterns).orElse(List.of()));
  }

  private static Startup startup(Section source) {
    boolean copyExisting = source.find("copy.existing").map(Value::flag).orElse(true);
    return source
        .find("scan.startup.mode")
        .map(mode -> mode.choice(Startup.class))
        .orElse(copyExisting ? Startup.INITIAL : Startup.LATEST_OFFSET);
  }

  private static long startupTimestampMillis(Section source, Startup startup) {
    String key = "scan.startup.timestamp-millis";
    if (startup != Startup.TIMESTAMP) {
      Optional<Value> stray = source.find(key);
      if (stray.isPresent()) {
        throw stray
            .get()
            .error("needs 'scan.startup.mode: timestamp'. Add that, or remove this key.");
      }
      return 0;
    }
    Value value = source.require(key, "1767225600000");
    long millis = value.number(0, LAST_CLUSTER_TIME_MILLIS);
    if (millis < YEAR_2001_MILLIS) {
      throw value.expected("milliseconds since 1970 (13 digits; multiply seconds by 1000)");
    }
    return millis;
  }

  private static List<String> snapshotFilters(Value value) {
    String json = value.text();
    BsonArray stages;
    try {
      stages = BsonArray.parse(json);
    } catch (RuntimeException e) {
      // The parser has no one exception type: a bad ObjectId or number throws its own.
      throw value.error(
          "must be a JSON array in quotes, as in '[{\"$match\": {\"open\": true}}]'.");
    }
    return stages.stream().map(stage -> matchBody(stage, value)).toList();
  }

  private static String matchBody(BsonValue stage, Value owner) {
    if (!stage.isDocument()
        || stage.asDocument().size() != 1
        || !stage.asDocument().isDocument("$match")) {
      throw owner.error(
          "takes only {\"$match\": {...}} stages, because any other would make the snapshot's rows"
              + " differ from the stream's. To drop fields, use exclude: under transform:.");
    }
    return stage.asDocument().getDocument("$match").toJson(EXACT);
  }
}
