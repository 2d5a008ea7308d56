package io.millrace.capture.stream;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.millrace.capture.change.Change;
import io.millrace.capture.mongo.Ids;
import io.millrace.schemas.binary.BsonCursor;
import io.millrace.schemas.event.DocumentKey;
import io.millrace.schemas.event.Op;
import io.millrace.schemas.names.Namespace;
import java.util.Arrays;
import org.bson.BsonType;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/** One event of the change stream, as views of its own bytes. */
final class StreamEvent {
  private static final byte[] TOKEN = "_id".getBytes(UTF_8);
  private static final byte[] OPERATION = "operationType".getBytes(UTF_8);
  private static final byte[] CLUSTER_TIME = "clusterTime".getBytes(UTF_8);
  private static final byte[] WALL_TIME = "wallTime".getBytes(UTF_8);
  private static final byte[] AFTER = "fullDocument".getBytes(UTF_8);
  private static final byte[] BEFORE = "fullDocumentBeforeChange".getBytes(UTF_8);
  private static final byte[] NAMESPACE = "ns".getBytes(UTF_8);
  private static final byte[] TO = "to".getBytes(UTF_8);
  private static final byte[] DOCUMENT_KEY = "documentKey".getBytes(UTF_8);
  private static final byte[] SPLIT = "splitEvent".getBytes(UTF_8);
  private static final Namespace NOWHERE = new Namespace("", "");

  /** What an event means here. A dropped database also sends a drop for each collection. */
  enum Type {
    INSERT,
    UPDATE,
    DELETE,
    DROP,
    RENAME,
    INVALIDATE,
    OTHER
  }

  /** Spares making the same names again for a run of events of one collection. */
  static final class NameCache {
    private byte[] bytes = new byte[0];
    private Namespace namespace = NOWHERE;

    private Namespace at(BsonCursor field) {
      int from = field.valueStart();
      int to = from + field.valueLength();
      if (!Arrays.equals(bytes, 0, bytes.length, field.array(), from, to)) {
        bytes = Arrays.copyOfRange(field.array(), from, to);
        var names = BsonCursor.decode(field.document());
        namespace =
            names.containsKey("coll")
                ? new Namespace(
                    names.getString("db").getValue(), names.getString("coll").getValue())
                : NOWHERE;
      }
      return namespace;
    }
  }

  private Type type = Type.OTHER;
  private Namespace namespace = NOWHERE;
  private Namespace to = NOWHERE;
  private long clusterTime;
  private long wallTimeMillis;
  private boolean whole;
  private @Nullable RawBsonDocument token;
  private @Nullable RawBsonDocument documentKey;
  private @Nullable RawBsonDocument after;
  private @Nullable RawBsonDocument before;

  /** Takes in an event, or the next fragment of one that is larger than MongoDB sends at once. */
  void absorb(RawBsonDocument fragment, NameCache names) {
    whole = true;
    for (BsonCursor field = BsonCursor.over(fragment); field.next(); ) {
      if (field.type() == BsonType.DOCUMENT) {
        absorbDocument(field, names);
      } else if (field.nameIs(OPERATION)) {
        type = typeOf(field.string());
      } else if (field.nameIs(CLUSTER_TIME)) {
        clusterTime = field.int64();
      } else if (field.nameIs(WALL_TIME)) {
        wallTimeMillis = field.int64();
      }
    }
  }

  private void absorbDocument(BsonCursor field, NameCache names) {
    if (field.nameIs(TOKEN)) {
      token = field.document();
    } else if (field.nameIs(AFTER)) {
      after = field.document();
    } else if (field.nameIs(NAMESPACE)) {
      namespace = names.at(field);
    } else if (field.nameIs(DOCUMENT_KEY)) {
      documentKey = field.document();
    } else if (field.nameIs(BEFORE)) {
      before = field.document();
    } else if (field.nameIs(TO)) {
      to = names.at(field);
    } else if (field.nameIs(SPLIT)) {
      RawBsonDocument part = field.document();
      whole = part.getNumber("fragment").intValue() == part.getNumber("of").intValue();
    }
  }

  private static Type typeOf(String operation) {
    return switch (operation) {
      case "insert" -> Type.INSERT;
      case "update", "replace" -> Type.UPDATE;
      case "delete" -> Type.DELETE;
      case "drop" -> Type.DROP;
      case "rename" -> Type.RENAME;
      case "invalidate" -> Type.INVALIDATE;
      default -> Type.OTHER;
    };
  }

  boolean isWhole() {
    return whole;
  }

  Type type() {
    return type;
  }

  boolean isOfADocument() {
    return type == Type.INSERT || type == Type.UPDATE || type == Type.DELETE;
  }

  Namespace namespace() {
    return namespace;
  }

  /** A renamed collection's new name. */
  Namespace to() {
    return to;
  }

  RawBsonDocument token() {
    return requireNonNull(token);
  }

  long clusterTime() {
    return clusterTime;
  }

  /** Before MongoDB 6.0 an event has only the whole seconds of its cluster time. */
  long timeMillis() {
    return wallTimeMillis != 0 ? wallTimeMillis : (clusterTime >>> 32) * 1000;
  }

  /** The {@code _id}, and the shard key if there is one. */
  RawBsonDocument documentKey() {
    return requireNonNull(documentKey);
  }

  /** Whether the collection is sharded by more than {@code _id}, which is then not unique. */
  boolean hasShardKey() {
    BsonCursor field = BsonCursor.over(documentKey());
    field.next();
    return field.next();
  }

  /** The change as the event tells it. An update may lack its {@code after}. */
  Change change() {
    DocumentKey key = Ids.keyOf(documentKey());
    Op op = type == Type.INSERT ? Op.CREATE : type == Type.UPDATE ? Op.UPDATE : Op.DELETE;
    return new Change(op, key, after, before, clusterTime, timeMillis());
  }
}
