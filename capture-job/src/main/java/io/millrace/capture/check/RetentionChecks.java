package io.millrace.capture.check;

import static io.millrace.capture.check.MongoChecks.MONGODB;
import static java.util.stream.Collectors.joining;

import com.mongodb.MongoCommandException;
import com.mongodb.ReadConcern;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import io.millrace.capture.mongo.CollectionInfo;
import io.millrace.capture.mongo.Mongo;
import io.millrace.runtime.check.Finding;
import io.millrace.runtime.config.SourceSettings;
import io.millrace.schemas.Json;
import io.millrace.schemas.names.Namespace;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.bson.BsonTimestamp;
import org.bson.Document;

/** What MongoDB keeps of each change, and for how long. */
final class RetentionChecks {
  private static final Duration SAFE_WINDOW = Duration.ofHours(24);
  private static final int NAMES_SHOWN = 5;
  private static final String OPLOG = "oplog.rs";

  private RetentionChecks() {}

  static List<Finding> images(
      MongoClient client, SourceSettings source, List<CollectionInfo> catalog, boolean supported) {
    if (!supported) {
      return List.of(
          source.fullChangelog() || !source.histories().isEmpty()
              ? Finding.failed(
                  MONGODB,
                  demander(source) + " demands pre- and post-images, which came with MongoDB 6.0.",
                  "Upgrade MongoDB, or remove " + demander(source) + ".")
              : Finding.ok(MONGODB, "has no pre-images before 6.0, so events have no `before`"));
    }
    List<Namespace> without = new ArrayList<>();
    List<Finding> findings = new ArrayList<>();
    for (CollectionInfo entry :
        catalog.stream().filter(it -> it.isCollection() && !it.images()).toList()) {
      Namespace name = entry.namespace();
      if (source.demandsImages(name)) {
        findings.add(
            Finding.failed(
                    MONGODB,
                    "%s has pre- and post-images off, and %s demands them."
                        .formatted(name, demander(source)),
                    "Run: " + enableImages(name))
                .asLocal());
      } else {
        without.add(name);
      }
    }
    if (!without.isEmpty()) {
      findings.add(
          new Finding(
              Finding.Level.OK,
              MONGODB,
              "images are off for %s: tables are right, but events have no `before`"
                  .formatted(some(without)),
              "If subscribers need it, run for each: " + enableImages(without.get(0))));
    }
    if (catalog.stream().anyMatch(CollectionInfo::images)) {
      imageExpiry(client).ifPresent(findings::add);
    }
    return findings;
  }

  private static String demander(SourceSettings source) {
    return source.fullChangelog() ? "scan.full-changelog" : "mode: history";
  }

  /** Before MongoDB 5.0, the documents that a capped collection evicts are not in the oplog. */
  static List<Finding> evictions(List<CollectionInfo> catalog) {
    List<Namespace> capped =
        catalog.stream().filter(CollectionInfo::capped).map(CollectionInfo::namespace).toList();
    return capped.isEmpty()
        ? List.of()
        : List.of(
            Finding.warning(
                MONGODB,
                "Before 5.0 it does not tell when a capped collection evicts a document, so the rows stay: %s."
                    .formatted(some(capped)),
                "Upgrade MongoDB, or run `millrace resync` from time to time."));
  }

  static Finding oplog(MongoClient client, boolean router) {
    String unseen = "the oplog window is not checked: ";
    if (router) {
      return Finding.ok(MONGODB, unseen + "run rs.printReplicationInfo() on each shard");
    }
    MongoDatabase local = client.getDatabase("local").withReadConcern(ReadConcern.LOCAL);
    try {
      return window(local);
    } catch (MongoCommandException e) {
      if (e.getErrorCode() != Mongo.UNAUTHORIZED && !isRefusalByAHost(e)) {
        throw e;
      }
      return Finding.ok(MONGODB, unseen + "the user has no read role on the database local");
    }
  }

  private static Finding window(MongoDatabase local) {
    Document first = end(local.getCollection(OPLOG), 1);
    Duration window =
        Duration.ofSeconds(seconds(end(local.getCollection(OPLOG), -1)) - seconds(first));
    if (window.compareTo(SAFE_WINDOW) >= 0) {
      return Finding.ok(MONGODB, "the oplog holds " + words(window));
    }
    Document stats = local.runCommand(new Document("collStats", OPLOG));
    // A young set's window is short only because nothing has been cut off yet.
    if ("initiating set".equals(first.getEmbedded(List.of("o", "msg"), Object.class))
        || stats.get("size", Number.class).longValue()
            < stats.get("maxSize", Number.class).longValue() / 2) {
      return Finding.ok(MONGODB, "the oplog holds %s and is not full yet".formatted(words(window)));
    }
    return Finding.warning(
        MONGODB,
        ("The oplog window is only %s. If capture stops for longer, or a snapshot takes longer,"
                + " every collection is read again.")
            .formatted(words(window)),
        "Run on each member: db.adminCommand({replSetResizeOplog: 1, minRetentionHours: 24})."
            + " Before MongoDB 4.4, give size: MEGABYTES instead.");
  }

  private static Document end(MongoCollection<Document> oplog, int direction) {
    Document entry =
        oplog
            .find()
            .sort(new Document("$natural", direction))
            .projection(new Document("ts", 1).append("o.msg", 1))
            .first();
    return entry == null ? new Document("ts", new BsonTimestamp()) : entry;
  }

  private static long seconds(Document entry) {
    return Integer.toUnsignedLong(entry.get("ts", BsonTimestamp.class).getTime());
  }

  private static Optional<Finding> imageExpiry(MongoClient client) {
    Document reply;
    try {
      reply =
          client
              .getDatabase("admin")
              .runCommand(new Document("getClusterParameter", "changeStreamOptions"));
    } catch (MongoCommandException e) {
      // Only an administrator may ask. Capture counts the images that it finds missing.
      return Optional.empty();
    }
    return reply.getList("clusterParameters", Document.class, List.of()).stream()
        .map(p -> p.getEmbedded(List.of("preAndPostImages", "expireAfterSeconds"), Object.class))
        .filter(Number.class::isInstance)
        .map(seconds -> Duration.ofSeconds(((Number) seconds).longValue()))
        .findFirst()
        .map(
            expiry ->
                Finding.warning(
                    MONGODB,
                    "Images expire after %s. A change that capture reads later has no `before`."
                        .formatted(words(expiry)),
                    "To keep them as long as the oplog, run: db.adminCommand({setClusterParameter:"
                        + " {changeStreamOptions: {preAndPostImages: {expireAfterSeconds:"
                        + " \"off\"}}}})"));
  }

  /** Atlas refuses what its tier does not allow under a code of its own. */
  private static boolean isRefusalByAHost(MongoCommandException failure) {
    return "AtlasError".equals(failure.getErrorCodeName());
  }

  private static String enableImages(Namespace name) {
    return "db.getSiblingDB(%s).runCommand({collMod: %s, changeStreamPreAndPostImages: {enabled: true}})"
        .formatted(Json.write(name.database()), Json.write(name.collection()));
  }

  private static String some(List<Namespace> names) {
    String shown =
        names.stream().limit(NAMES_SHOWN).map(Namespace::toString).collect(joining(", "));
    return names.size() > NAMES_SHOWN
        ? shown + " and " + (names.size() - NAMES_SHOWN) + " more"
        : shown;
  }

  private static String words(Duration time) {
    if (time.toHours() >= 2) {
      return time.toHours() + " h";
    }
    return time.toMinutes() >= 2 ? time.toMinutes() + " min" : time.toSeconds() + " s";
  }
}
