package io.millrace.load.row;

import io.millrace.load.column.Fitter;
import io.millrace.load.column.Transcoder;
import io.millrace.load.column.TypeMapping;
import io.millrace.load.table.Role;
import io.millrace.schemas.binary.ByteSource;
import io.millrace.schemas.event.ImageDecoder;
import io.millrace.schemas.names.Namespace;
import io.millrace.schemas.types.ExtendedJson;
import io.millrace.schemas.types.Shape;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/**
 * Turns the events of one schema into rows of one table, by a plan that is compiled once. A field
 * whose column has its inferred type is copied from Avro as bytes. Any other is decoded, has its
 * misfits put back, and is fitted. So is every field of a row in which a copy was not exact. Not
 * thread-safe.
 */
public final class RowPlan {
  /**
   * What happens to one field of the image.
   *
   * @param copy present if it is copied into the slot {@code target}
   * @param decoded whether a fitted column, or {@code _extra}, needs it as an object
   * @param homeless whether it has no column
   */
  private record Field(
      String name,
      Shape shape,
      @Nullable Transcoder copy,
      int target,
      boolean decoded,
      boolean homeless) {}

  private final Layout layout;
  private final Shape.Document shape;
  private final Namespace collection;
  private final Consumer<String> misfitCounter;
  private final OurColumns ours;
  private final Transcoder.Notes notes;
  private final Field[] fields;
  private final int[] fitted;
  private final List<Layout.Slot> fittedSlots;
  private final int[] blank;
  private final int[] extra;
  private final int[] fromImage;
  private final int rowBytes;

  /** A larger event could grow past the limit for one value, which only fitting checks. */
  private final long maxCopiedBytes;

  private final Copying copying;
  private @Nullable RowPlan careful;

  /** Which rows are copied. */
  public enum Copying {
    ALL,
    /** Fitting the others gives the nearest values that an earlier release's events lack. */
    WITHOUT_MISFITS,
    NONE
  }

  public RowPlan(
      Layout layout,
      Shape.Document shape,
      Namespace collection,
      Consumer<String> misfitCounter,
      Copying copying) {
    this.copying = copying;
    this.layout = layout;
    this.shape = shape;
    this.collection = collection;
    this.misfitCounter = misfitCounter;
    ours = new OurColumns(layout, collection, misfitCounter);
    notes = new Transcoder.Notes(layout.dates());
    fromImage = slots(slot -> !OurColumns.isOurs(slot));
    extra = slots(slot -> slot.role() == Role.EXTRA);
    rowBytes =
        layout.slots().stream().mapToInt(slot -> slot.type().blankBytes()).sum()
            + collection.toString().length();

    Map<String, List<Integer>> readers = new HashMap<>();
    for (int index : slots(RowPlan::isField)) {
      readers.computeIfAbsent(slot(index).path().root(), unused -> new ArrayList<>()).add(index);
    }
    fields =
        shape.fields().entrySet().stream()
            .map(
                it ->
                    field(it.getKey(), it.getValue(), readers.getOrDefault(it.getKey(), List.of())))
            .toArray(Field[]::new);
    Set<Integer> copied = Arrays.stream(fields).map(Field::target).collect(Collectors.toSet());
    Predicate<Layout.Slot> absent =
        slot -> slot.isInferred() && !shape.fields().containsKey(slot.path().root());
    blank = slots(slot -> isField(slot) && absent.test(slot));
    fitted =
        Arrays.stream(slots(slot -> isField(slot) && !absent.test(slot)))
            .filter(i -> !copied.contains(i))
            .toArray();
    fittedSlots = Arrays.stream(fitted).mapToObj(this::slot).toList();
    int itemBytes =
        Arrays.stream(fields)
            .mapToInt(field -> field.copy == null ? 0 : field.copy.maxItemBytes())
            .max()
            .orElse(0);
    maxCopiedBytes = itemBytes == 0 ? Long.MAX_VALUE : Fitter.MAX_VALUE_BYTES / itemBytes;
  }

  private Field field(String name, Shape fieldShape, List<Integer> readers) {
    boolean whole = readers.stream().anyMatch(index -> slot(index).path().isTopLevel());
    // Where the rest cannot be kept, a field counts as placed once a part of it is.
    boolean homeless = !whole && (readers.isEmpty() || layout.keepsExtra());
    for (int index : readers) {
      Layout.Slot slot = slot(index);
      if (copying != Copying.NONE && slot.isInferred() && slot.path().isTopLevel()) {
        Optional<Transcoder> copy = Transcoder.compile(fieldShape, slot.type());
        if (copy.isPresent()) {
          return new Field(name, fieldShape, copy.get(), index, readers.size() > 1, false);
        }
      }
    }
    return new Field(name, fieldShape, null, -1, true, homeless);
  }

  /**
   * Adds a row, or returns false and adds nothing if the event's image is not of the shape.
   *
   * @throws Outgrown if the table has to change first
   */
  public boolean append(Event event, Block block) {
    if (event.value().length > maxCopiedBytes) {
      return careful().append(event, block);
    }
    try {
      ours.append(event, block);
      long imageBytes = 0;
      if (event.imageAt() < 0) {
        for (int index : fromImage) {
          block.columns[index].putBlank();
        }
      } else {
        imageBytes = appendImage(new ByteSource(event.value(), event.imageAt()), block);
      }
      if (imageBytes < 0) {
        dropRow(block);
        return careful().append(event, block);
      }
      block.endRow(rowBytes + event.key().length + imageBytes + notes.takeBlankBytes());
      return true;
    } catch (Outgrown e) {
      dropRow(block);
      throw e;
    } catch (IndexOutOfBoundsException | IllegalArgumentException | UncheckedIOException e) {
      // A failure on a sound event is a defect, and must not pass for a foreign record.
      if (event.isWellFormed(shape)) {
        throw e;
      }
      dropRow(block);
      return false;
    }
  }

  private void dropRow(Block block) {
    notes.takeInexact();
    notes.takeBlankBytes();
    block.dropUnfinishedRow();
  }

  private RowPlan careful() {
    if (careful == null) {
      careful = new RowPlan(layout, shape, collection, misfitCounter, Copying.NONE);
    }
    return careful;
  }

  /** Returns the bytes that it has added, or -1 if the row has to be fitted instead. */
  private long appendImage(ByteSource in, Block block) {
    int start = in.position();
    in.skip(in.avroLength());
    in.skip(in.avroLength());
    BsonDocument decoded = null;
    Misfits misfits = null;
    for (Field field : fields) {
      ByteSource from = in;
      if (field.copy != null) {
        int fieldStart = in.position();
        field.copy.copy(in, block.columns[field.target], notes);
        if (!field.decoded) {
          continue;
        }
        from = new ByteSource(in.array(), fieldStart);
      }
      if (ImageDecoder.isPresent(from)) {
        BsonValue value = ImageDecoder.read(field.shape, from);
        decoded = (decoded == null ? new BsonDocument() : decoded).append(field.name, value);
        if (field.homeless) {
          misfits = misfits == null ? new Misfits() : misfits;
          misfits.add(field.name, value);
        }
      }
    }
    if (notes.takeInexact()
        || (copying == Copying.WITHOUT_MISFITS && in.array()[in.position()] != 0)) {
      return -1;
    }
    for (int index : blank) {
      block.columns[index].putBlank();
    }
    if (misfits == null
        && fitted.length == 0
        && extra.length == 1
        && !layout.table().isUsersOwn()) {
      Transcoder.copyText(in, block.columns[extra[0]]);
      return (long) in.position() - start;
    }
    long more =
        appendFitted(
            decoded == null ? new BsonDocument() : decoded,
            in.avroString(),
            misfits == null ? new Misfits() : misfits,
            block);
    return in.position() - start + more;
  }

  private long appendFitted(
      BsonDocument decoded, String capturesExtra, Misfits misfits, Block block) {
    BsonDocument captures = ExtendedJson.readExtra(capturesExtra);
    BsonDocument document =
        captures.isEmpty() ? decoded : ExtendedJson.overlay(decoded, captures).asDocument();
    long bytes = 0;
    for (int index : fitted) {
      BsonValue cell = misfits.fit(slot(index), document);
      block.columns[index].put(cell);
      bytes += Fitter.blankBytes(slot(index).type(), cell);
    }
    misfits.count(captures, misfitCounter);
    for (int index : extra) {
      String text =
          misfits.addTo(
              capturesExtra,
              captures,
              fittedSlots,
              slot -> slot.path().in(shape).map(new TypeMapping(layout.dates().zone())::typeOf));
      block.columns[index].put(
          slot(index).fitter().fit(slot(index).type(), new BsonString(text)).cell());
      bytes += text.length() - capturesExtra.length();
    }
    return bytes;
  }

  private static boolean isField(Layout.Slot slot) {
    return slot.role() == Role.FIELD && !OurColumns.isOurs(slot);
  }

  private Layout.Slot slot(int index) {
    return layout.slots().get(index);
  }

  private int[] slots(Predicate<Layout.Slot> wanted) {
    return IntStream.range(0, layout.slots().size()).filter(i -> wanted.test(slot(i))).toArray();
  }
}
