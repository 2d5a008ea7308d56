package io.millrace.load.row;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.load.column.ColumnBuffer;
import io.millrace.load.column.Fitter;
import io.millrace.load.column.Transcoder;
import io.millrace.load.table.Role;
import io.millrace.schemas.binary.ByteSource;
import io.millrace.schemas.event.Op;
import io.millrace.schemas.event.WireFormat;
import io.millrace.schemas.names.Namespace;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.bson.BsonBoolean;
import org.bson.BsonDateTime;
import org.bson.BsonDecimal128;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.types.Decimal128;

/** Fills the columns that come from a record's key and envelope, and not from its document. */
final class OurColumns {
  private final Layout layout;
  private final int[] indexes;
  private final byte[] source;
  private final Consumer<String> misfitCounter;

  OurColumns(Layout layout, Namespace collection, Consumer<String> misfitCounter) {
    this.layout = layout;
    this.misfitCounter = misfitCounter;
    source = collection.toString().getBytes(UTF_8);
    indexes =
        IntStream.range(0, layout.slots().size())
            .filter(i -> isOurs(layout.slots().get(i)))
            .toArray();
  }

  static boolean isOurs(Layout.Slot slot) {
    return slot.role() == Role.FIELD ? slot.path().isId() : slot.role() != Role.EXTRA;
  }

  void append(Event event, Block block) {
    boolean usersOwn = layout.table().isUsersOwn();
    for (int index : indexes) {
      Layout.Slot slot = layout.slots().get(index);
      if (usersOwn || slot.role() == Role.FIELD) {
        Fitter.Fitted fitted = slot.fitter().fit(slot.type(), value(slot, event));
        block.columns[index].put(fitted.cell());
        if (fitted.misfit() != null && slot.role() != Role.CHANGED_AT) {
          misfitCounter.accept(slot.name());
        }
      } else {
        write(slot.role(), event, block.columns[index]);
      }
    }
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

  private BsonValue value(Layout.Slot slot, Event event) {
    return switch (slot.role()) {
      case ID, FIELD -> Fitter.idFor(slot.type(), event.documentKey());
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
