package io.millrace.schemas.types;

import io.millrace.schemas.binary.BsonCursor;
import io.millrace.schemas.names.Names;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.regex.Pattern;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/** Infers types from a sample of documents. A shape only ever grows: no field goes or narrows. */
public final class ShapeInference {
  /** Hex ids, UUIDs, numbers, dates, e-mail addresses, and codes such as sku-10442. */
  private static final Pattern DATA_KEY =
      Pattern.compile(
          "\\p{XDigit}{24,}|\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}|-?\\d+"
              + "|\\d{4}-(\\d\\d|W\\d\\d|Q\\d)\\b.*|[^@]+@.+|\\p{Alpha}+[-_:]?\\d{5,}");

  /** Fewer keys than this are fields, however rarely each comes. */
  private static final int MANY_KEYS = 64;

  private final PathStats root = new PathStats();
  private final PathStats.Paths paths = new PathStats.Paths();
  private int fieldsLeft;

  public void add(RawBsonDocument document) {
    root.addDocument(BsonCursor.over(document), 0, paths);
  }

  /** The known shape, with the fields and the wider numbers that the sample adds. */
  public Shape.Document grow(Shape.Document known) {
    root.fields.remove(Names.ID);
    fieldsLeft = Shape.MAX_FIELDS - known.fieldCount();
    return growDocument(known, root);
  }

  private Shape grow(Shape known, PathStats seen) {
    if (known instanceof Shape.Scalar scalar) {
      return new Shape.Scalar(widen(scalar.kind(), seen));
    }
    if (known instanceof Shape.ArrayOf array) {
      return seen.elements == null
          ? known
          : new Shape.ArrayOf(grow(array.element(), seen.elements));
    }
    if (known instanceof Shape.MapOf map) {
      return new Shape.MapOf(grow(map.value(), seen.values()));
    }
    return growDocument((Shape.Document) known, seen);
  }

  private Shape.Document growDocument(Shape.Document known, PathStats seen) {
    Map<String, Shape> fields = new LinkedHashMap<>(known.fields());
    boolean sparse = isSparse(known, seen);
    seen.fields.forEach(
        (name, stats) -> {
          Shape field = fields.get(name);
          if (field != null) {
            fields.put(name, grow(field, stats));
            return;
          }
          // Documents of many sorts share a collection, so a rare field at the root is normal.
          boolean data = sparse && isRare(stats, seen) && (!seen.equals(root) || isDataKey(name));
          if (!data && fieldsLeft > 0 && name.length() <= Shape.MAX_NAME_LENGTH) {
            fieldsLeft--;
            Shape inferred = infer(stats);
            if (inferred == null) {
              fieldsLeft++;
            } else {
              fields.put(name, inferred);
            }
          }
        });
    return new Shape.Document(Collections.unmodifiableMap(fields));
  }

  /** Gives nothing while only nulls and empty containers have been seen. */
  private @Nullable Shape infer(PathStats seen) {
    PathStats.ValueType type = commonest(seen);
    if (type == null) {
      return null;
    }
    if (type.kind() != null) {
      Kind kind = widen(type.kind(), seen);
      return new Shape.Scalar(kind == Kind.DECIMAL_ONCE_INTEGER ? Kind.DECIMAL : kind);
    }
    if (type.equals(PathStats.ValueType.ARRAY)) {
      Shape element = seen.elements == null ? null : infer(seen.elements);
      return element == null ? null : new Shape.ArrayOf(element);
    }
    if (keysAreData(seen)) {
      Shape value = infer(seen.values());
      return value == null ? null : new Shape.MapOf(value);
    }
    Shape.Document document = growDocument(Shape.Document.EMPTY, seen);
    return document.fields().isEmpty() ? null : document;
  }

  /** Numbers count as one type, and a tie goes to the first seen. */
  private static PathStats.@Nullable ValueType commonest(PathStats seen) {
    int numbers =
        seen.types.entrySet().stream()
            .filter(entry -> isNumber(entry.getKey()))
            .mapToInt(Map.Entry::getValue)
            .sum();
    PathStats.ValueType best = null;
    int most = 0;
    for (var entry : seen.types.entrySet()) {
      int count = isNumber(entry.getKey()) ? numbers : entry.getValue();
      if (count > most) {
        best = entry.getKey();
        most = count;
      }
    }
    return best;
  }

  private static boolean isNumber(PathStats.ValueType type) {
    return type.kind() != null && type.kind().isNumber();
  }

  private static Kind widen(Kind known, PathStats seen) {
    Kind widest = known;
    for (PathStats.ValueType type : seen.types.keySet()) {
      widest = type.kind() == null ? widest : widest.widen(type.kind());
    }
    return widest;
  }

  private static boolean keysAreData(PathStats seen) {
    long dataKeys = seen.fields.keySet().stream().filter(ShapeInference::isDataKey).count();
    long rareKeys = seen.fields.values().stream().filter(key -> isRare(key, seen)).count();
    return dataKeys * 10 > seen.fields.size() * 9L
        || (isSparse(Shape.Document.EMPTY, seen) && rareKeys * 10 > seen.fields.size() * 9L);
  }

  private static boolean isDataKey(String name) {
    return name.length() > Shape.MAX_NAME_LENGTH || DATA_KEY.matcher(name).matches();
  }

  /** Whether there are many keys, and a document has less than an eighth of them. */
  private static boolean isSparse(Shape.Document known, PathStats seen) {
    long keys =
        known.fields().size()
            + seen.fields.keySet().stream().filter(key -> !known.fields().containsKey(key)).count();
    return keys >= MANY_KEYS && keys * seen.documents() > 8L * seen.keyOccurrences;
  }

  private static boolean isRare(PathStats key, PathStats parent) {
    return key.occurrences <= Math.max(1, parent.documents() / 10);
  }
}
