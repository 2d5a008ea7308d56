package io.millrace.capture.mask;

import io.millrace.schemas.binary.BsonCursor;
import io.millrace.schemas.binary.ByteSink;
import io.millrace.schemas.names.Names;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import org.bson.BsonType;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/** Copies a document's bytes, doing one thing to the values that some paths name. */
final class MaskPass {
  private enum Action {
    KEEP,
    DROP,
    HASH
  }

  private final PathTree paths;
  private final Action named;
  private final Action others;
  private final @Nullable KeyedHash hash;

  private MaskPass(
      Collection<String> paths, Action named, Action others, @Nullable KeyedHash hash) {
    this.paths = PathTree.of(paths);
    this.named = named;
    this.others = others;
    this.hash = hash;
  }

  static MaskPass including(Collection<String> paths) {
    List<String> withId = new ArrayList<>(paths);
    withId.add(Names.ID);
    return new MaskPass(withId, Action.KEEP, Action.DROP, null);
  }

  static MaskPass excluding(Collection<String> paths) {
    return new MaskPass(paths, Action.DROP, Action.KEEP, null);
  }

  static MaskPass hashing(Collection<String> paths, KeyedHash hash) {
    return new MaskPass(paths, Action.HASH, Action.KEEP, hash);
  }

  RawBsonDocument apply(RawBsonDocument document) {
    ByteSink out = new ByteSink();
    container(BsonCursor.over(document), false, paths, out);
    return new RawBsonDocument(out.toArray());
  }

  private void container(BsonCursor cursor, boolean array, PathTree here, ByteSink out) {
    int start = out.size();
    out.int32(0);
    for (int index = 0; cursor.next(); index++) {
      // A doubtful match must hide a value, never reveal one.
      PathTree below =
          array ? here.element(index) : here.field(cursor.name(), named != Action.KEEP);
      element(cursor, array, below, out);
    }
    out.put(0);
    out.int32At(start, out.size() - start);
  }

  private void element(BsonCursor cursor, boolean inArray, PathTree here, ByteSink out) {
    BsonType type = cursor.type();
    boolean array = type == BsonType.ARRAY;
    // An array is hashed element by element, so that each joins with a single value elsewhere.
    boolean enters =
        here.endsHere()
            ? array && named == Action.HASH
            : !here.isEmpty() && (array || type == BsonType.DOCUMENT);
    if (enters) {
      header(type, cursor, out);
      container(cursor.enter(), array, here, out);
      return;
    }
    switch (here.endsHere() ? named : others) {
      case KEEP -> {
        header(type, cursor, out);
        out.put(cursor.array(), cursor.valueStart(), cursor.valueLength());
      }
      case DROP -> {
        if (inArray) {
          // The other elements keep their positions.
          header(BsonType.NULL, cursor, out);
        }
      }
      case HASH -> hashed(cursor, out);
    }
  }

  private void hashed(BsonCursor cursor, ByteSink out) {
    if (cursor.type() == BsonType.NULL) {
      // A hash of null would join every document that lacks the value with every other.
      header(BsonType.NULL, cursor, out);
      return;
    }
    byte[] hex = Objects.requireNonNull(hash).hexOf(cursor);
    header(BsonType.STRING, cursor, out);
    out.int32(hex.length + 1);
    out.put(hex);
    out.put(0);
  }

  private static void header(BsonType type, BsonCursor cursor, ByteSink out) {
    out.put(type.getValue());
    int name = cursor.element() + 1;
    out.put(cursor.array(), name, cursor.valueStart() - name);
  }
}
