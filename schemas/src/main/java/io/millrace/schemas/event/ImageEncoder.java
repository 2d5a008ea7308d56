package io.millrace.schemas.event;

import static io.millrace.schemas.event.Envelope.ABSENT;
import static io.millrace.schemas.event.Envelope.PRESENT;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.schemas.binary.BsonCursor;
import io.millrace.schemas.binary.ByteSink;
import io.millrace.schemas.names.Names;
import io.millrace.schemas.types.ExtendedJson;
import io.millrace.schemas.types.Kind;
import io.millrace.schemas.types.Shape;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.bson.BsonDocument;
import org.bson.BsonType;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/**
 * Transcodes raw BSON straight to the Avro of an event's image, by a plan compiled once for a
 * shape. A document that fits makes no strings and no object tree. Not thread-safe.
 */
public final class ImageEncoder {
  private static final byte[] ID = Names.ID.getBytes(UTF_8);

  /** How much larger than its BSON an array or map of mostly absent fields may become in Avro. */
  private static final int MAX_GROWTH_BYTES = 1 << 20;

  private final Fields root;
  private final List<String> misfitPaths = new ArrayList<>();
  private boolean outgrown;

  /** Writes one value that is not null, and returns the part of it that did not fit. */
  private interface Step {
    @Nullable BsonValue write(BsonCursor value, ByteSink out);
  }

  public ImageEncoder(Shape.Document shape) {
    root = new Fields(shape, "");
  }

  /** Writes the image, with whatever does not fit in its {@code _extra}. */
  public void write(DocumentKey key, RawBsonDocument document, ByteSink out) {
    misfitPaths.clear();
    outgrown = false;
    out.put(PRESENT);
    key.writeTo(out);
    BsonDocument misfits = root.write(BsonCursor.over(document), out);
    out.avroString(misfits == null ? "" : ExtendedJson.write(misfits));
  }

  /** Writes an image with no typed field, whose {@code _extra} is the whole document, packed. */
  public void writePacked(DocumentKey key, RawBsonDocument document, ByteSink out) {
    out.put(PRESENT);
    key.writeTo(out);
    for (int field = 0; field < root.steps.length; field++) {
      out.put(ABSENT);
    }
    out.avroString(ExtendedJson.pack(document));
  }

  /** Whether the last image had a new field or a wider number, which a grown shape might hold. */
  public boolean outgrown() {
    return outgrown;
  }

  /** The dotted path of each misfit in the last image. */
  public List<String> misfitPaths() {
    return misfitPaths;
  }

  private Step compile(Shape shape, String path) {
    if (shape instanceof Shape.Document document) {
      Fields fields = new Fields(document, path + ".");
      return expecting(BsonType.DOCUMENT, path, (value, out) -> fields.write(value.enter(), out));
    }
    if (shape instanceof Shape.MapOf map) {
      Step step = compile(map.value(), path + ".*");
      return expecting(
          BsonType.DOCUMENT, path, (value, out) -> writeEntries(step, path, value, out));
    }
    if (shape instanceof Shape.ArrayOf array) {
      Step step = compile(array.element(), path);
      int depth = array.arrayDepth();
      return (value, out) -> {
        out.put(PRESENT);
        return isShallower(value, depth)
            ? writeAsOneItem(step, path, value, out)
            : writeArray(step, path, value, out);
      };
    }
    Shape.Scalar scalar = (Shape.Scalar) shape;
    Kind kind = scalar.kind();
    return (value, out) -> {
      if (ScalarEncoder.write(scalar, value, out)) {
        return null;
      }
      Kind met = Kind.at(value);
      outgrown |= met != null && kind.widen(met) != kind;
      return misfit(path, value);
    };
  }

  private Step expecting(BsonType type, String path, Step contents) {
    return (value, out) -> {
      boolean expected = value.type() == type;
      out.put(expected ? PRESENT : ABSENT);
      return expected ? contents.write(value, out) : misfit(path, value);
    };
  }

  /** Whether a value has fewer levels of arrays. An empty array may have any number. */
  private static boolean isShallower(BsonCursor value, int depth) {
    if (value.type() != BsonType.ARRAY) {
      return depth > 0;
    }
    boolean any = false;
    for (BsonCursor item = value.enter(); depth > 1 && item.next(); ) {
      if (item.type() != BsonType.NULL) {
        if (!isShallower(item, depth - 1)) {
          return false;
        }
        any = true;
      }
    }
    return any;
  }

  /** The nearest array is one of that value alone, unless an item cannot show it either. */
  private BsonValue writeAsOneItem(Step step, String path, BsonCursor value, ByteSink out) {
    int start = out.size();
    int misfits = misfitPaths.size();
    out.avroLong(1);
    var unused = step.write(value, out);
    misfitPaths.subList(misfits, misfitPaths.size()).clear();
    if (out.readFrom(start + 1).get() == ABSENT) {
      return withdraw(path, value, start, out);
    }
    out.put(0);
    return misfit(path, value);
  }

  private @Nullable BsonValue writeArray(Step step, String path, BsonCursor array, ByteSink out) {
    int start = out.size();
    boolean fits = true;
    startBlock(array, out);
    for (BsonCursor element = array.enter(); element.next(); ) {
      fits &= writeNullable(step, element, out) == null;
      if (isBloated(array, start, out)) {
        return withdraw(path, array, start, out);
      }
    }
    out.put(0);
    return fits ? null : array.decode();
  }

  private @Nullable BsonValue writeEntries(Step step, String path, BsonCursor map, ByteSink out) {
    int start = out.size();
    BsonDocument misfits = null;
    startBlock(map, out);
    for (BsonCursor entry = map.enter(); entry.next(); ) {
      entry.copyNameAsAvro(out);
      misfits = with(misfits, entry, writeNullable(step, entry, out));
      if (isBloated(map, start, out)) {
        return withdraw(path, map, start, out);
      }
    }
    out.put(0);
    return misfits;
  }

  private static boolean isBloated(BsonCursor container, int start, ByteSink out) {
    return out.size() - start > 2L * container.valueLength() + MAX_GROWTH_BYTES;
  }

  /** Takes back a container and its union branch, and makes the whole of it a misfit. */
  private BsonValue withdraw(String path, BsonCursor container, int start, ByteSink out) {
    out.truncate(start - 1);
    out.put(ABSENT);
    return misfit(path, container);
  }

  private static void startBlock(BsonCursor container, ByteSink out) {
    int count = 0;
    for (BsonCursor element = container.enter(); element.next(); ) {
      count++;
    }
    if (count > 0) {
      out.avroLong(count);
    }
  }

  private static @Nullable BsonValue writeNullable(Step step, BsonCursor value, ByteSink out) {
    if (value.type() == BsonType.NULL) {
      out.put(ABSENT);
      return null;
    }
    return step.write(value, out);
  }

  private BsonValue misfit(String path, BsonCursor value) {
    misfitPaths.add(path);
    return value.decode();
  }

  private static @Nullable BsonDocument with(
      @Nullable BsonDocument misfits, BsonCursor field, @Nullable BsonValue misfit) {
    return misfit == null
        ? misfits
        : (misfits == null ? new BsonDocument() : misfits).append(field.name(), misfit);
  }

  /** The plan for one document: find where each field is, then write them in Avro's order. */
  private final class Fields {
    private final String prefix;
    private final byte[][] names;
    private final Step[] steps;
    private final Map<String, Integer> indexes = new HashMap<>();
    private final int[] positions;

    /** For each field, the one that followed it last time. Slot 0 is for the first field. */
    private final int[] successors;

    Fields(Shape.Document shape, String prefix) {
      this.prefix = prefix;
      int count = shape.fields().size();
      names = new byte[count][];
      steps = new Step[count];
      positions = new int[count];
      successors = new int[count + 1];
      for (Map.Entry<String, Shape> field : shape.fields().entrySet()) {
        int index = indexes.size();
        indexes.put(field.getKey(), index);
        names[index] = field.getKey().getBytes(UTF_8);
        steps[index] = compile(field.getValue(), prefix + field.getKey());
      }
    }

    @Nullable BsonDocument write(BsonCursor field, ByteSink out) {
      BsonDocument misfits = locate(field);
      for (int index = 0; index < steps.length; index++) {
        if (positions[index] == 0) {
          out.put(ABSENT);
        } else {
          field.moveTo(positions[index]);
          misfits = with(misfits, field, steps[index].write(field, out));
        }
      }
      return misfits;
    }

    /** Fills in the positions, and returns the fields that have no place. */
    private @Nullable BsonDocument locate(BsonCursor field) {
      Arrays.fill(positions, 0);
      BsonDocument misfits = null;
      int previous = -1;
      while (field.next()) {
        if (field.type() == BsonType.NULL || (prefix.isEmpty() && field.nameIs(ID))) {
          continue;
        }
        int index = successors[previous + 1];
        if (index >= names.length || !field.nameIs(names[index])) {
          index = indexes.getOrDefault(field.name(), -1);
        }
        if (index < 0 || positions[index] != 0) {
          outgrown = true;
          misfits = with(misfits, field, misfit(prefix + field.name(), field));
        } else {
          positions[index] = field.element();
          successors[previous + 1] = index;
          previous = index;
        }
      }
      return misfits;
    }
  }
}
