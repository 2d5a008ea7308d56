package io.millrace.schemas.types;

import io.millrace.schemas.Names;
import io.millrace.schemas.binary.BsonCursor;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.regex.Pattern;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/** Infers types from a sample of documents. A shape only ever grows: no field goes or narrows. */
public final class Survey {
  /** Hex ids, UUIDs, numbers, dates, e-mail addresses, and codes such as sku-10442. */
  private static final Pattern DATA_KEY =
      Pattern.compile(
          "\\p{XDigit}{24,}|\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}|-?\\d+"
              + "|\\d{4}-(\\d\\d|W\\d\\d|Q\\d)\\b.*|[^@]+@.+|\\p{Alpha}+[-_:]?\\d{5,}");

  /** Fewer keys than this are fields, however rarely each comes. */
  private static final int MANY_KEYS = 64;

  private final Tally root = new Tally();
  private final Tally.Paths paths = new Tally.Paths();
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

  private Shape grow(Shape known, Tally seen) {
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

  private Shape.Document growDocument(Shape.Document known, Tally seen) {
    Map<String, Shape> fields = new LinkedHashMap<>(known.fields());
    boolean sparse = isSparse(known, seen);
    seen.fields.forEach(
        (name, tally) -> {
          Shape field = fields.get(name);
          if (field != null) {
            fields.put(name, grow(field, tally));
            return;
          }
          // Documents of many sorts share a collection, so a rare field at the root is normal.
          boolean data = sparse && isRare(tally, seen) && (!seen.equals(root) || isDataKey(name));
          if (!data && fieldsLeft > 0 && name.length() <= Shape.MAX_NAME_LENGTH) {
            fieldsLeft--;
            Shape inferred = infer(tally);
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
  private @Nullable Shape infer(Tally seen) {
    Tally.Sort sort = commonest(seen);
    if (sort == null) {
      return null;
    }
    if (sort.kind() != null) {
      Kind kind = widen(sort.kind(), seen);
      return new Shape.Scalar(kind == Kind.DECIMAL_ONCE_INTEGER ? Kind.DECIMAL : kind);
    }
    if (sort.equals(Tally.Sort.ARRAY)) {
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

  /** Numbers count as one sort, and a tie goes to the first seen. */
  private static Tally.@Nullable Sort commonest(Tally seen) {
    int numbers =
        seen.sorts.entrySet().stream()
            .filter(entry -> isNumber(entry.getKey()))
            .mapToInt(Map.Entry::getValue)
            .sum();
    Tally.Sort best = null;
    int most = 0;
    for (var entry : seen.sorts.entrySet()) {
      int count = isNumber(entry.getKey()) ? numbers : entry.getValue();
      if (count > most) {
        best = entry.getKey();
        most = count;
      }
    }
    return best;
  }

  private static boolean isNumber(Tally.Sort sort) {
    return sort.kind() != null && sort.kind().isNumber();
  }

  private static Kind widen(Kind known, Tally seen) {
    Kind widest = known;
    for (Tally.Sort sort : seen.sorts.keySet()) {
      widest = sort.kind() == null ? widest : widest.widen(sort.kind());
    }
    return widest;
  }

  private static boolean keysAreData(Tally seen) {
    long dataKeys = seen.fields.keySet().stream().filter(Survey::isDataKey).count();
    long rareKeys = seen.fields.values().stream().filter(key -> isRare(key, seen)).count();
    return dataKeys * 10 > seen.fields.size() * 9L
        || (isSparse(Shape.Document.EMPTY, seen) && rareKeys * 10 > seen.fields.size() * 9L);
  }

  private static boolean isDataKey(String name) {
    return name.length() > Shape.MAX_NAME_LENGTH || DATA_KEY.matcher(name).matches();
  }

  /** Whether there are many keys, and a document has less than an eighth of them. */
  private static boolean isSparse(Shape.Document known, Tally seen) {
    long keys =
        known.fields().size()
            + seen.fields.keySet().stream().filter(key -> !known.fields().containsKey(key)).count();
    return keys >= MANY_KEYS && keys * seen.documents() > 8L * seen.keyOccurrences;
  }

  private static boolean isRare(Tally key, Tally parent) {
    return key.occurrences <= Math.max(1, parent.documents() / 10);
  }
}
