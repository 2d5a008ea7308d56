package io.millrace.capture.mongo;

import com.mongodb.ClientSessionOptions;
import com.mongodb.MongoServerException;
import com.mongodb.client.ClientSession;
import com.mongodb.client.FindIterable;
import com.mongodb.client.MongoCursor;
import com.mongodb.client.model.Filters;
import com.mongodb.client.model.Sorts;
import io.millrace.runtime.config.SourceSettings;
import io.millrace.schemas.event.DocumentKey;
import io.millrace.schemas.names.Names;
import io.millrace.schemas.names.Namespace;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonTimestamp;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;
import org.bson.conversions.Bson;
import org.jspecify.annotations.Nullable;

/**
 * Scans and look-ups. Each is a majority read that sees every write from before this was opened,
 * and every change that it has been told of. For one thread.
 */
public final class CausalReader implements AutoCloseable {
  /** The most that one look-up holds, beside the document that passes it. */
  public static final long MAX_LOOKUP_BYTES = 16 << 20;

  /** Of an index, and of a clustered collection. */
  private static final Set<Integer> MIN_NOT_BELOW_MAX = Set.of(51175, 6137401);

  /** The time to plan an {@code $or} grows faster than its branches. */
  private static final int RANGES_PER_QUERY = 100;

  private static final BsonDocument ID_INDEX = new BsonDocument(Names.ID, new BsonInt32(1));

  /** Documents by key, and how many more of those keys other shards hold. */
  public record Found(Map<DocumentKey, RawBsonDocument> documents, int duplicates) {}

  private final Mongo mongo;
  private final ClientSession session;

  public CausalReader(Mongo mongo) {
    this.mongo = mongo;
    long now = mongo.now();
    session =
        mongo.call(
            () ->
                mongo
                    .client()
                    .startSession(ClientSessionOptions.builder().causallyConsistent(true).build()));
    seen(now);
  }

  /** What a document must match for a snapshot to read it. */
  public static Bson snapshotFilter(SourceSettings source) {
    List<Bson> stages = source.snapshotFilters().stream().<Bson>map(BsonDocument::parse).toList();
    return stages.isEmpty() ? Filters.empty() : Filters.and(stages);
  }

  public void seen(long clusterTime) {
    session.advanceOperationTime(new BsonTimestamp(clusterTime));
  }

  /** A cluster time that no read so far has seen beyond. */
  public long time() {
    return session.getOperationTime().getValue();
  }

  /**
   * The documents from {@code min} up to but not including {@code max}. These are index bounds,
   * which span ids of every type; {@code $gt} would match one type only.
   */
  public FindIterable<RawBsonDocument> range(
      Namespace namespace,
      Bson filter,
      @Nullable RawBsonDocument min,
      @Nullable RawBsonDocument max) {
    return find(namespace, filter).hint(ID_INDEX).sort(ID_INDEX).min(min).max(max);
  }

  /** The last id in the order of {@link #range}, unless the collection is empty. */
  public @Nullable RawBsonDocument highest(Namespace namespace) {
    return find(namespace, Filters.empty())
        .hint(ID_INDEX)
        .sort(Sorts.descending(Names.ID))
        .projection(ID_INDEX)
        .first();
  }

  /** Whether the server has refused a {@link #range} because it ends before it begins. */
  public static boolean isEmptyRange(MongoServerException failure) {
    return MIN_NOT_BELOW_MAX.contains(failure.getCode());
  }

  /** The documents of these keys; nothing if they are too large to hold at once. */
  public Optional<Found> lookUp(Namespace namespace, Collection<DocumentKey> keys, Bson filter) {
    return lookUp(namespace, keys, filter, null);
  }

  /**
   * Tries ever fewer of the first items, until their documents can be {@linkplain #lookUp looked
   * up} at once, as one always can.
   *
   * @return how many were taken
   */
  public static <T> int takeWhatFits(List<T> items, Predicate<List<T>> take) {
    int count = items.size();
    while (!take.test(items.subList(0, count))) {
      count = Math.max(1, count / 8);
    }
    return count;
  }

  /** Those of the keys that exist, each as a document of its {@code _id} alone. */
  public Found existing(Namespace namespace, Collection<DocumentKey> keys, Bson filter) {
    return lookUp(namespace, keys, filter, ID_INDEX).orElseThrow();
  }

  /** A view can take a collection's name, and would answer with another collection's documents. */
  public boolean isView(Namespace namespace) {
    return describe(namespace).filter(entry -> !entry.isCollection()).isPresent();
  }

  private Optional<CollectionInfo> describe(Namespace namespace) {
    return mongo.call(() -> MongoCatalog.find(mongo.client(), namespace));
  }

  /** Makes a read that has no answer but {@code none} once the name has become a view's. */
  public <T> T read(Namespace namespace, T none, Supplier<T> read) {
    return mongo.call(
        () -> {
          try {
            return read.get();
          } catch (MongoServerException e) {
            if (mongo.collection(namespace).isEmpty()) {
              return none;
            }
            throw e;
          }
        });
  }

  /** The rest of the server's current batch, or else all of its next one. */
  public static List<RawBsonDocument> nextBatch(MongoCursor<RawBsonDocument> cursor) {
    List<RawBsonDocument> batch = new ArrayList<>();
    if (cursor.hasNext()) {
      do {
        batch.add(cursor.next());
      } while (cursor.available() > 0);
    }
    return batch;
  }

  private Optional<Found> lookUp(
      Namespace namespace, Collection<DocumentKey> keys, Bson filter, @Nullable Bson projection) {
    Optional<Found> none = Optional.of(new Found(Map.of(), 0));
    if (keys.isEmpty()) {
      return none;
    }
    Optional<CollectionInfo> collection = describe(namespace);
    if (collection.filter(entry -> !entry.isCollection()).isPresent()) {
      return none;
    }
    Set<DocumentKey> wanted = new HashSet<>(keys);
    // Under a collation two queries could find one document, which would pass for two.
    List<Bson> choices =
        choices(wanted, collection.filter(it -> it.clustered() && !it.collated()).isPresent());
    return read(
        namespace,
        none,
        () -> {
          Map<DocumentKey, RawBsonDocument> found = new HashMap<>();
          int duplicates = 0;
          long bytes = 0;
          for (Bson choice : choices) {
            try (var cursor =
                find(namespace, Filters.and(choice, filter))
                    .projection(projection)
                    .batchSize(wanted.size() + 1)
                    .cursor()) {
              while (cursor.hasNext()) {
                if (bytes > MAX_LOOKUP_BYTES && wanted.size() > 1 && projection == null) {
                  return Optional.empty();
                }
                RawBsonDocument document = cursor.next();
                bytes += document.getByteBuffer().remaining();
                // Under a collation, "a" also finds the document "A".
                DocumentKey key = Ids.keyOf(document);
                if (wanted.contains(key) && found.put(key, document) != null) {
                  duplicates++;
                }
              }
            }
          }
          return Optional.of(new Found(found, duplicates));
        });
  }

  /**
   * For {@code $in}, a clustered collection reads everything between the lowest id and the highest.
   */
  private static List<Bson> choices(Set<DocumentKey> keys, boolean clustered) {
    List<BsonValue> ids = new ArrayList<>();
    List<Bson> choices = new ArrayList<>();
    keys.forEach(key -> key.raw().ifPresentOrElse(choices::add, () -> ids.add(key.toId())));
    if (!clustered) {
      choices.add(Filters.in(Names.ID, ids));
      return List.of(Filters.or(choices));
    }
    ids.forEach(
        id ->
            choices.add(
                new BsonDocument(Names.ID, new BsonDocument("$gte", id).append("$lte", id))));
    return IntStream.iterate(0, from -> from < choices.size(), from -> from + RANGES_PER_QUERY)
        .mapToObj(
            from ->
                Filters.or(
                    choices.subList(from, Math.min(choices.size(), from + RANGES_PER_QUERY))))
        .toList();
  }

  private FindIterable<RawBsonDocument> find(Namespace namespace, Bson filter) {
    return mongo
        .client()
        .getDatabase(namespace.database())
        .getCollection(namespace.collection(), RawBsonDocument.class)
        .find(session, filter);
  }

  @Override
  public void close() {
    session.close();
  }
}
