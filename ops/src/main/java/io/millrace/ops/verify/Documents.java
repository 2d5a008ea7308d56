package io.millrace.ops.verify;

import com.mongodb.client.MongoCursor;
import com.mongodb.client.model.Filters;
import com.mongodb.client.model.Projections;
import io.millrace.capture.mask.Mask;
import io.millrace.capture.mongo.CausalReader;
import io.millrace.capture.mongo.Ids;
import io.millrace.capture.mongo.Mongo;
import io.millrace.schemas.event.DocumentKey;
import io.millrace.schemas.names.Names;
import io.millrace.schemas.names.Namespace;
import io.millrace.schemas.types.ExtendedJson;
import io.millrace.schemas.types.Values;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.bson.RawBsonDocument;
import org.bson.conversions.Bson;

/**
 * MongoDB's side of a comparison. Each read sees every write from before it began. Thread-safe.
 *
 * @param filter what a document must match for the table to owe it a row
 */
record Documents(Mongo mongo, Namespace name, Mask mask, Bson filter) {
  private static final int IDS_PER_BATCH = 50_000;
  private static final Pattern INTEGER = Pattern.compile("-?\\d{1,19}");

  /**
   * Gives the key of every document that is owed a row, in the order of the index on {@code _id}.
   */
  void eachKey(Consumer<DocumentKey> action) {
    try (CausalReader reader = new CausalReader(mongo);
        MongoCursor<RawBsonDocument> ids =
            reader
                .range(name, filter, null, null)
                .projection(Projections.include(Names.ID))
                .batchSize(IDS_PER_BATCH)
                .cursor()) {
      ids.forEachRemaining(id -> action.accept(Ids.keyOf(id)));
    }
  }

  /** Those of the keys whose documents are owed a row. */
  Collection<DocumentKey> owed(Collection<DocumentKey> keys) {
    try (CausalReader reader = new CausalReader(mongo)) {
      return reader.existing(name, candidates(keys), filter).documents().keySet();
    }
  }

  /** Gives the masked document of each key that has one, a bounded number of bytes at a time. */
  void each(Collection<DocumentKey> keys, BiConsumer<DocumentKey, RawBsonDocument> action) {
    List<DocumentKey> wanted = candidates(keys);
    try (CausalReader reader = new CausalReader(mongo)) {
      for (int from = 0, count = wanted.size(); from < wanted.size(); from += count) {
        count =
            CausalReader.takeWhatFits(
                wanted.subList(from, Math.min(wanted.size(), from + count)),
                some -> {
                  Optional<CausalReader.Found> found = reader.lookUp(name, some, Filters.empty());
                  found.ifPresent(
                      it ->
                          it.documents()
                              .forEach((key, raw) -> action.accept(key, mask.apply(raw))));
                  return found.isPresent();
                });
      }
    }
  }

  /** A row's key may lack its type, or be one that no document could have. */
  private static List<DocumentKey> candidates(Collection<DocumentKey> keys) {
    return keys.stream()
        .flatMap(key -> key.type().isEmpty() ? ofAnyType(key.id()) : Stream.of(key))
        .filter(DocumentKey::isPossible)
        .toList();
  }

  private static Stream<DocumentKey> ofAnyType(String id) {
    List<DocumentKey> keys = new ArrayList<>(List.of(new DocumentKey(id, "string")));
    if (Values.isObjectIdText(id)) {
      keys.add(new DocumentKey(id, "objectId"));
    } else if (Values.isUuidText(id)) {
      keys.add(new DocumentKey(id, "uuid"));
    } else if (id.startsWith("{") || List.of("true", "false", "null").contains(id)) {
      try {
        keys.add(DocumentKey.of(ExtendedJson.read(id)));
      } catch (UncheckedIOException onlyLooksLikeJson) {
        return keys.stream();
      }
    } else if (INTEGER.matcher(id).matches()) {
      keys.add(new DocumentKey(id, "number"));
    }
    return keys.stream();
  }
}
