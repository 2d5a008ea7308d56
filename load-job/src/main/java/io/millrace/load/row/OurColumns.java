package io.millrace.load.row;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.load.column.ColumnBuffer;
import io.millrace.load.column.Fitter;
import io.millrace.load.column.Transcoder;
import io.millrace.load.column.TypeMapping;
import io.millrace.load.column.Widening;
import io.millrace.load.table.Column;
import io.millrace.load.table.ColumnPlan;
import io.millrace.load.table.IdColumn;
import io.millrace.load.table.IdKind;
import io.millrace.load.table.Role;
import io.millrace.schemas.binary.ByteSource;
import io.millrace.schemas.event.Op;
import io.millrace.schemas.event.WireFormat;
import io.millrace.schemas.names.Names;
import io.millrace.schemas.names.Namespace;
import io.millrace.schemas.types.Shape;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.bson.BsonBoolean;
import org.bson.BsonDateTime;
import org.bson.BsonDecimal128;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.types.Decimal128;
import org.jspecify.annotations.Nullable;

/** Fills the columns that come from a record's key and envelope, and not from its document. */
final class OurColumns {
  private static final BsonDocument NO_ID = new BsonDocument();

  private final Layout layout;
  private final int[] indexes;
  private final byte[] source;
  private final Set<IdKind> knownIds;

  /** The last shape of a compound id for which the table was found to need no change. */
  private Shape.@Nullable Document knownIdShape;

  private final Consumer<String> misfitCounter;

  OurColumns(Layout layout, Namespace collection, Consumer<String> misfitCounter) {
    this.layout = layout;
    this.misfitCounter = misfitCounter;
    knownIds = EnumSet.noneOf(IdKind.class);
    knownIds.addAll(layout.table().ids().orElse(EnumSet.allOf(IdKind.class)));
    source = collection.toString().getBytes(UTF_8);
    indexes =
        IntStream.range(0, layout.slots().size())
            .filter(i -> isOurs(layout.slots().get(i)))
            .toArray();
  }

  static boolean isOurs(Layout.Slot slot) {
    return slot.role() == Role.FIELD ? slot.path().isInId() : slot.role() != Role.EXTRA;
  }

  void append(Event event, Block block) {
    IdKind kind = IdKind.of(WireFormat.body(event.key()));
    // A tombstone gives no row that is shown.
    if (event.op() != null && !knownIds.contains(kind)) {
      throw new Outgrown(Names.ID, new BsonDocument());
    }
    BsonDocument id = kind == IdKind.DOCUMENT ? compoundId(event) : NO_ID;
    boolean usersOwn = layout.table().isUsersOwn();
    for (int index : indexes) {
      Layout.Slot slot = layout.slots().get(index);
      if (usersOwn || slot.role() == Role.FIELD) {
        Fitter.Fitted fitted = slot.fitter().fit(slot.type(), value(slot, event, id));
        block.columns[index].put(fitted.cell());
        if (fitted.misfit() != null
            && slot.role() != Role.CHANGED_AT
            && !slot.name().equals(IdColumn.FIELDS)) {
          misfitCounter.accept(slot.name());
        }
      } else {
        write(slot.role(), event, block.columns[index]);
      }
    }
  }

  /** A document of the id alone, once the table has a column for each of its fields. */
  private BsonDocument compoundId(Event event) {
    BsonDocument id = event.documentKey().toCompoundId();
    if (id.isEmpty()
        || event.op() == null
        || layout.table().ids().isEmpty()
        || layout.refused().contains(IdColumn.FIELDS)) {
      return id;
    }
    boolean narrow = false;
    boolean fits = knownIdShape != null;
    for (int index : indexes) {
      Layout.Slot slot = layout.slots().get(index);
      narrow |=
          slot.widens() && !Widening.toHold(slot.type(), slot.path().in(id)).equals(slot.type());
      fits &=
          !slot.name().equals(IdColumn.FIELDS)
              || slot.fitter().fit(slot.type(), slot.path().in(id)).misfit() == null;
    }
    if (fits && !narrow) {
      return id;
    }
    Shape.Document shape = ColumnPlan.shapeOfId(id.getDocument(Names.ID));
    if (narrow || !shape.equals(knownIdShape)) {
      List<Column> columns = layout.table().columns();
      if (!new ColumnPlan(new TypeMapping(layout.dates().zone()), layout.table().options())
          .toHold(columns, id)
          .equals(columns)) {
        throw new Outgrown(IdColumn.FIELDS, id);
      }
      knownIdShape = shape.fields().isEmpty() ? knownIdShape : shape;
    }
    return id;
  }

  /** For Millrace's own tables, whose types are known. */
  private void write(Role role, Event event, ColumnBuffer column) {
    switch (role) {
      case ID -> Transcoder.copyText(WireFormat.body(event.key()), column);
      case ID_TYPE -> {
        ByteSource key = WireFormat.body(event.key());
        key.skip(key.avroLength());
        Transcoder.copyText(key, column);
      }
      case SOURCE -> column.value().sized(source, 0, source.length);
      case VERSION -> column.value().int64(event.version());
      case DELETED -> column.value().put(event.op() == null ? 1 : 0);
      case CHANGED_AT -> column.value().int64(layout.dates().clamp(event.timeMillis()));
      case OP -> column.value().sized(letter(event));
      case FIELD, EXTRA -> throw new IllegalStateException(role + " comes from the image");
    }
  }

  private BsonValue value(Layout.Slot slot, Event event, BsonDocument compoundId) {
    return switch (slot.role()) {
      case ID, FIELD ->
          slot.role() == Role.ID || (slot.path().isId() && !slot.name().equals(IdColumn.FIELDS))
              ? Fitter.idFor(slot.type(), event.documentKey())
              : slot.path().in(compoundId);
      case ID_TYPE -> new BsonString(event.documentKey().type());
      case SOURCE -> new BsonString(new String(source, UTF_8));
      case VERSION -> new BsonDecimal128(Decimal128.parse(Long.toUnsignedString(event.version())));
      case DELETED -> BsonBoolean.valueOf(event.op() == null);
      case CHANGED_AT -> new BsonDateTime(event.timeMillis());
      case OP -> new BsonString(letter(event));
      case EXTRA -> throw new IllegalStateException("_extra comes from the image");
    };
  }

  private static String letter(Event event) {
    return String.valueOf((event.op() == null ? Op.DELETE : event.op()).letter());
  }
}
