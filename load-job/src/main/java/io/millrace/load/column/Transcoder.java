package io.millrace.load.column;

import io.millrace.load.column.ColumnType.Family;
import io.millrace.schemas.binary.ByteSink;
import io.millrace.schemas.binary.ByteSource;
import io.millrace.schemas.event.ImageDecoder;
import io.millrace.schemas.types.Kind;
import io.millrace.schemas.types.Shape;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The fast path: copies one field from Avro to its column with no strings and no objects. It is
 * compiled once for a shape and a type, and writes what {@link Fitter} would.
 */
public final class Transcoder {
  private static final long DECIMAL_ONE = BigInteger.TEN.pow(Kind.DECIMAL_SCALE).longValueExact();
  private static final int DECIMAL_BYTES = 16;
  private static final Transcoder[] NO_PARTS = {};
  private static final int[] NO_INDEXES = {};

  private enum Step {
    TEXT,
    BOOL,
    INT32,
    INT64,
    DOUBLE,
    DECIMAL,
    INTEGER_AS_DOUBLE,
    INTEGER_AS_DECIMAL,
    DATE,
    TIMESTAMP,
    ARRAY,
    MAP,
    TUPLE
  }

  /** What copying found that the caller must act on. */
  public static final class Notes {
    private final Dates dates;
    private boolean inexact;
    private long blankBytes;

    public Notes(Dates dates) {
      this.dates = dates;
    }

    /**
     * Whether a column has not held a value since the last call. Only fitting can say what then.
     */
    public boolean takeInexact() {
      boolean was = inexact;
      inexact = false;
      return was;
    }

    /** As {@link Fitter#blankBytes}, for all that has been copied since the last call. */
    public long takeBlankBytes() {
      long was = blankBytes;
      blankBytes = 0;
      return was;
    }
  }

  private final Step step;
  private final Transcoder[] parts;

  /** Of a Tuple: the element of each part, and then the elements that the shape lacks. */
  private final int[] elements;

  private final int itemBytes;

  private final boolean showsMissing;

  /** Of a Tuple: whether each element that the shape lacks does. */
  private final boolean restShowsMissing;

  /** Of a decimal: 10 to the number of places that an event has more than the column. */
  private final long divisor;

  private Transcoder(
      Step step, ColumnType type, Transcoder[] parts, int[] elements, int itemBytes) {
    this.step = step;
    this.parts = parts;
    this.elements = elements;
    this.itemBytes = itemBytes;
    showsMissing = type.showsMissing();
    List<ColumnType.Element> all =
        type instanceof ColumnType.TupleOf tuple
            ? List.copyOf(tuple.elements().values())
            : List.of();
    restShowsMissing =
        Arrays.stream(elements)
            .skip(parts.length)
            .allMatch(it -> all.get(it).type().showsMissing());
    divisor =
        type instanceof ColumnType.Scalar scalar
            ? BigInteger.TEN.pow(Kind.DECIMAL_SCALE - scalar.scale()).longValue()
            : 1;
  }

  /**
   * Gives nothing unless the type holds the shape's values, apart from those that it notes as
   * inexact.
   */
  public static Optional<Transcoder> compile(Shape shape, ColumnType type) {
    if (shape instanceof Shape.Scalar scalar && type instanceof ColumnType.Scalar column) {
      return Optional.ofNullable(step(scalar.kind(), column))
          .map(step -> new Transcoder(step, type, NO_PARTS, NO_INDEXES, 0));
    }
    if (shape instanceof Shape.ArrayOf array && type instanceof ColumnType.ArrayOf column) {
      return items(Step.ARRAY, type, array.element(), column.element());
    }
    if (shape instanceof Shape.MapOf map && type instanceof ColumnType.MapOf column) {
      return items(Step.MAP, type, map.value(), column.value());
    }
    return shape instanceof Shape.Document document && type instanceof ColumnType.TupleOf column
        ? tuple(document, column)
        : Optional.empty();
  }

  private static Optional<Transcoder> items(
      Step step, ColumnType whole, Shape shape, ColumnType type) {
    return compile(shape, type)
        .map(
            item ->
                new Transcoder(
                    step, whole, new Transcoder[] {item}, NO_INDEXES, type.blankBytes()));
  }

  private static Optional<Transcoder> tuple(Shape.Document shape, ColumnType.TupleOf type) {
    List<Transcoder> parts = new ArrayList<>();
    for (Map.Entry<String, Shape> field : shape.fields().entrySet()) {
      Optional<Transcoder> part =
          Optional.ofNullable(type.elements().get(field.getKey()))
              .flatMap(element -> compile(field.getValue(), element.type()));
      if (part.isEmpty()) {
        return Optional.empty();
      }
      parts.add(part.get());
    }
    List<String> inTable = List.copyOf(type.elements().keySet());
    int[] elements =
        Stream.concat(shape.fields().keySet().stream(), inTable.stream())
            .distinct()
            .mapToInt(inTable::indexOf)
            .toArray();
    return Optional.of(new Transcoder(Step.TUPLE, type, parts.toArray(NO_PARTS), elements, 0));
  }

  static boolean copies(Kind kind, ColumnType.Scalar type) {
    return step(kind, type) != null;
  }

  private static @Nullable Step step(Kind kind, ColumnType.Scalar type) {
    boolean decimal =
        type.precision() == Widening.DECIMAL_PRECISION && TypeMapping.isInferred(type);
    boolean real = type.is(Family.FLOAT, Double.BYTES);
    return switch (kind) {
      case STRING, OBJECT_ID, UUID, REGEX, SYMBOL, CODE, EXTENDED_JSON, BINARY ->
          type.family() == Family.STRING ? Step.TEXT : null;
      case BOOLEAN -> type.family() == Family.BOOL ? Step.BOOL : null;
      // Capture has already put into _extra any long that a double does not hold.
      case INT32, INT64 -> {
        if (type.is(Family.SIGNED, Long.BYTES)) {
          yield Step.INT64;
        } else if (type.is(Family.SIGNED, Integer.BYTES)) {
          yield kind == Kind.INT32 ? Step.INT32 : null;
        }
        yield real ? Step.INTEGER_AS_DOUBLE : decimal ? Step.INTEGER_AS_DECIMAL : null;
      }
      case DOUBLE -> real ? Step.DOUBLE : null;
      case DECIMAL -> decimal ? Step.DECIMAL : null;
      case DATE -> type.family() == Family.DATE_TIME64 && type.scale() == 3 ? Step.DATE : null;
      case TIMESTAMP -> type.family() == Family.DATE_TIME ? Step.TIMESTAMP : null;
    };
  }

  /** The most blank bytes that one item, and so one byte of Avro, can become. */
  public int maxItemBytes() {
    return Arrays.stream(parts).mapToInt(Transcoder::maxItemBytes).reduce(itemBytes, Math::max);
  }

  /** Copies a value, from its union branch on. */
  public void copy(ByteSource in, ColumnBuffer out, Notes notes) {
    if (!ImageDecoder.isPresent(in)) {
      out.putBlank();
      notes.inexact |= !showsMissing;
      return;
    }
    switch (step) {
      case TEXT -> copyText(in, out);
      case BOOL -> out.value().put(in.get() == 0 ? 0 : 1);
      case INT32 -> out.value().int32((int) in.avroLong());
      case INT64 -> out.value().int64(in.avroLong());
      case DOUBLE -> out.value().int64(in.int64());
      case DECIMAL -> copyDecimal(in, out.value(), notes);
      case INTEGER_AS_DOUBLE ->
          out.value().int64(Double.doubleToRawLongBits((double) in.avroLong()));
      case INTEGER_AS_DECIMAL -> scale(in.avroLong(), out.value(), notes);
      case DATE -> copyDate(in.avroLong(), out.value(), notes);
      case TIMESTAMP -> out.value().int32((int) (in.avroLong() / 1000));
      case ARRAY, MAP -> copyItems(in, out, notes);
      case TUPLE -> copyElements(in, out, notes);
    }
  }

  /** Copies an Avro string that has no union branch. */
  public static void copyText(ByteSource in, ColumnBuffer out) {
    int length = in.avroLength();
    out.value().sized(in.array(), in.skip(length), length);
  }

  private void copyDecimal(ByteSource in, ByteSink out, Notes notes) {
    if (in.avroLong() != DECIMAL_BYTES) {
      throw new IllegalArgumentException("a decimal is sixteen bytes");
    }
    long high = Long.reverseBytes(in.int64());
    rescale(high, Long.reverseBytes(in.int64()), out, notes);
  }

  private void scale(long whole, ByteSink out, Notes notes) {
    rescale(Math.multiplyHigh(whole, DECIMAL_ONE), whole * DECIMAL_ONE, out, notes);
  }

  /** Divides 128 bits by the divisor, 32 at a time, and writes the result as 256. */
  private void rescale(long high, long low, ByteSink out, Notes notes) {
    long top = Math.floorDiv(high, divisor);
    long middle = (high - top * divisor) << 32 | low >>> 32;
    long bottom = (middle % divisor) << 32 | (low & 0xFFFF_FFFFL);
    notes.inexact |= bottom % divisor != 0;
    out.int64((middle / divisor) << 32 | bottom / divisor);
    out.int64(top);
    out.int64(top >> 63);
    out.int64(top >> 63);
  }

  private static void copyDate(long millis, ByteSink out, Notes notes) {
    long held = notes.dates.clamp(millis);
    notes.inexact |= held != millis;
    out.int64(held);
  }

  private void copyItems(ByteSource in, ColumnBuffer out, Notes notes) {
    Transcoder item = parts[0];
    ColumnBuffer values = out.part(step == Step.MAP ? 1 : 0);
    long total = 0;
    for (int count = in.avroLength(); count > 0; count = in.avroLength()) {
      total += count;
      for (int i = 0; i < count; i++) {
        if (step == Step.MAP) {
          copyText(in, out.part(0));
        }
        item.copy(in, values, notes);
      }
    }
    out.endItems(total);
    notes.blankBytes += total * itemBytes;
  }

  private void copyElements(ByteSource in, ColumnBuffer out, Notes notes) {
    for (int i = 0; i < parts.length; i++) {
      parts[i].copy(in, out.part(elements[i]), notes);
    }
    notes.inexact |= !restShowsMissing;
    for (int i = parts.length; i < elements.length; i++) {
      out.part(elements[i]).putBlank();
    }
  }
}
