package io.millrace.schemas.types;

import io.millrace.schemas.binary.BsonCursor;
import io.millrace.schemas.names.Names;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/**
 * Infers types from a sample of documents. A batch of changes only grows a shape: no field goes or
 * narrows. A fair sample of the collection can also move a field to another type.
 */
public final class ShapeInference {
  /** Hex ids, UUIDs, numbers, dates, e-mail addresses, and codes such as sku-10442. */
  private static final Pattern DATA_KEY =
      Pattern.compile(
          "\\p{XDigit}{24,}|\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}|-?\\d+"
              + "|\\d{4}-(\\d\\d|W\\d\\d|Q\\d)\\b.*|[^@]+@.+|\\p{Alpha}+[-_:]?\\d{5,}");

  /** Fewer keys than this are fields, however rarely each comes. */
  private static final int MANY_KEYS = 64;

  /**
   * Arrays make a field an array once they are this part of its values, and until they are that.
   */
  private static final int ARRAYS_ONE_IN = 8;

  private static final int ARRAYS_STILL_ONE_IN = 50;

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

  /**
   * The known shape, with the type that most documents have wherever that is another.
   *
   * @param complete whether the sample is the whole collection, so that a lead cannot be luck
   * @param mayMove takes a field's dotted path
   */
  public Shape.Document follow(Shape.Document known, boolean complete, Predicate<String> mayMove) {
    fieldsLeft = Shape.MAX_FIELDS - known.fieldCount();
    return (Shape.Document)
        mapParts(
            known, root, "", (shape, seen, path) -> follow(shape, seen, path, complete, mayMove));
  }

  /** Each field with so many values of another type that they would change an answer. */
  public List<MixedField> mixedFields(Shape.Document known) {
    List<MixedField> mixed = new ArrayList<>();
    findMixed(known, root, "", mixed);
    return mixed;
  }

  /** How many values of the sample are at a dotted path, in which {@code *} is any key of a map. */
  public int occurrences(String path) {
    PathStats seen = root;
    for (String name : path.split("\\.", -1)) {
      while (seen.arrays() > 0) {
        seen = seen.asElements();
      }
      seen = name.equals("*") ? seen.values() : seen.fields.getOrDefault(name, new PathStats());
    }
    return seen.total();
  }

  private Shape follow(
      Shape known, PathStats seen, String path, boolean complete, Predicate<String> mayMove) {
    if (mayMove.test(path) && hasMoved(known, seen, complete)) {
      int before = fieldsLeft;
      fieldsLeft += known.fieldCount();
      Shape moved = infer(seen);
      if (moved != null) {
        return moved;
      }
      fieldsLeft = before;
    }
    return mapParts(
        known, seen, path, (shape, inner, at) -> follow(shape, inner, at, complete, mayMove));
  }

  /** Each way back asks for much more than the way there, so that a type does not flap. */
  private static boolean hasMoved(Shape known, PathStats seen, boolean complete) {
    if (known instanceof Shape.ArrayOf) {
      return (complete || seen.total() >= 2 * ARRAYS_STILL_ONE_IN)
          && !isArrayOfItsScalars(seen, ARRAYS_STILL_ONE_IN, 1)
          && isLed(PathStats.ARRAY::equals, seen, complete);
    }
    if (isArrayOfItsScalars(seen, ARRAYS_ONE_IN, complete ? 2 : 10)) {
      return true;
    }
    if (known instanceof Shape.Scalar scalar) {
      Kind kind = scalar.kind();
      if (!kind.isNumber()) {
        return isLed(known::equals, seen, complete);
      }
      Kind other = kind == Kind.DOUBLE ? Kind.DECIMAL : Kind.DOUBLE;
      return isLed(PathStats::isNumber, seen, complete)
          || (!kind.isInteger() && leads(count(seen, other), count(seen, kind), complete));
    }
    boolean enough = complete || seen.documents() >= MANY_KEYS;
    return isLed(PathStats.DOCUMENT::equals, seen, complete)
        || (enough && (known instanceof Shape.MapOf ? keysAreNames(seen) : keysAreData(seen)));
  }

  /** Whether the commonest type is clearly ahead of those that a field holds. */
  private static boolean isLed(Predicate<Shape> held, PathStats seen, boolean complete) {
    return seen.ranked().stream()
        .limit(1)
        .filter(held.negate())
        .anyMatch(
            first ->
                leads(
                    seen.count(PathStats.isNumber(first) ? PathStats::isNumber : first::equals),
                    seen.count(held),
                    complete));
  }

  /** By more than 55 to 45, and in a sample also by three standard deviations. */
  private static boolean leads(long count, long other, boolean complete) {
    long lead = count - other;
    return lead * 10 > count + other && (complete || lead * lead > 9 * (count + other));
  }

  /** An array of one shows a scalar rightly, and no scalar shows an array. So a few arrays win. */
  private static boolean isArrayOfItsScalars(PathStats seen, int oneIn, int atLeast) {
    if (seen.arrays() < atLeast || (long) seen.arrays() * oneIn < seen.total()) {
      return false;
    }
    PathStats inner = seen.elements();
    while (inner.arrays() * 2 > inner.total()) {
      inner = inner.elements();
    }
    List<Shape> inside = inner.ranked();
    return !inside.isEmpty()
        && seen.ranked().stream()
            .filter(type -> !type.equals(PathStats.ARRAY))
            .limit(1)
            .anyMatch(type -> PathStats.areAlike(type, inside.get(0)));
  }

  private static void findMixed(Shape known, PathStats seen, String path, List<MixedField> into) {
    Predicate<Shape> other = type -> !PathStats.areAlike(known, type);
    if (!(known instanceof Shape.ArrayOf)
        && seen.count(other) * 100L >= Math.max(1, seen.total())) {
      into.add(
          new MixedField(
              path,
              known,
              seen.ranked().stream().filter(other).findFirst().orElseThrow(),
              seen.count(other) / (double) seen.total()));
    }
    mapParts(
        known,
        seen,
        path,
        (shape, inner, at) -> {
          findMixed(shape, inner, at, into);
          return shape;
        });
  }

  /** A function of one part of a shape. */
  private interface PartMapper {
    Shape map(Shape known, PathStats seen, String path);
  }

  private static Shape mapParts(Shape known, PathStats seen, String path, PartMapper mapper) {
    if (known instanceof Shape.ArrayOf array) {
      return new Shape.ArrayOf(mapper.map(array.element(), seen.asElements(), path));
    }
    if (known instanceof Shape.MapOf map) {
      return new Shape.MapOf(mapper.map(map.value(), seen.values(), path + ".*"));
    }
    if (!(known instanceof Shape.Document document)) {
      return known;
    }
    Map<String, Shape> fields = new LinkedHashMap<>(document.fields());
    seen.fields.forEach(
        (name, stats) ->
            fields.computeIfPresent(
                name,
                (same, field) ->
                    mapper.map(field, stats, path.isEmpty() ? name : path + "." + name)));
    return new Shape.Document(Collections.unmodifiableMap(fields));
  }

  private Shape grow(Shape known, PathStats seen) {
    if (known instanceof Shape.Scalar scalar) {
      return scalar.kind().isInteger() ? new Shape.Scalar(widen(scalar.kind(), seen)) : known;
    }
    if (known instanceof Shape.ArrayOf array) {
      return new Shape.ArrayOf(grow(array.element(), seen.asElements()));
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
    List<Shape> types =
        isArrayOfItsScalars(seen, ARRAYS_ONE_IN, 2) ? List.of(PathStats.ARRAY) : seen.ranked();
    for (Shape type : types) {
      Shape inferred = inferAs(type, seen);
      if (inferred != null) {
        return inferred;
      }
    }
    return types.isEmpty() ? seen.placeholder : null;
  }

  private @Nullable Shape inferAs(Shape type, PathStats seen) {
    if (type instanceof Shape.Scalar scalar) {
      return scalar.kind().isNumber() ? new Shape.Scalar(widen(Kind.INT32, seen)) : scalar;
    }
    if (type instanceof Shape.ArrayOf) {
      Shape element = infer(seen.asElements());
      return element == null ? null : new Shape.ArrayOf(element);
    }
    if (keysAreData(seen)) {
      Shape value = infer(seen.values());
      return value == null ? null : new Shape.MapOf(value);
    }
    Shape.Document document = growDocument(Shape.Document.EMPTY, seen);
    return document.fields().isEmpty() ? null : document;
  }

  /** Integers become doubles or decimals, whichever are commoner. */
  private static Kind widen(Kind integer, PathStats seen) {
    Kind widest = integer;
    for (Shape type :
        seen.types.keySet().stream()
            .sorted(Comparator.comparingInt(it -> -seen.count(it::equals)))
            .toList()) {
      widest = type instanceof Shape.Scalar met ? widest.widen(met.kind()) : widest;
    }
    return widest;
  }

  private static int count(PathStats seen, Kind kind) {
    return seen.count(new Shape.Scalar(kind)::equals);
  }

  private static boolean keysAreNames(PathStats seen) {
    long names =
        seen.fields.entrySet().stream()
            .filter(key -> !isDataKey(key.getKey()) && !isRare(key.getValue(), seen))
            .count();
    return names * 2 > seen.fields.size();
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
