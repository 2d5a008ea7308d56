package io.millrace.ops.verify;

import io.millrace.load.column.ColumnType;
import io.millrace.load.column.Dates;
import io.millrace.load.column.Fitter;
import io.millrace.load.table.Column;
import io.millrace.load.table.FieldPath;
import io.millrace.load.table.Role;
import io.millrace.load.table.Table;
import io.millrace.schemas.binary.BsonCursor;
import io.millrace.schemas.event.DocumentKey;
import io.millrace.schemas.names.Names;
import io.millrace.schemas.types.ExtendedJson;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.bson.BSONException;
import org.bson.BsonDocument;
import org.bson.BsonNull;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;

/**
 * Judges a row against its document. It goes from BSON to cells without Avro, so a fault in either
 * job's encoding shows as a difference. Thread-safe.
 */
final class RowCheck {
  /** A column that holds a field. */
  record Field(Column column, ColumnType type, FieldPath path, ValueCheck check) {
    BsonValue cellOf(BsonDocument document) {
      return fit(document).cell();
    }

    private Fitter.Fitted fit(BsonDocument document) {
      return check.fitter().fit(type, valueIn(document));
    }

    /** An event has the {@code _id} only as its key. */
    private BsonValue valueIn(BsonDocument document) {
      return path.isId()
          ? Fitter.idFor(type, DocumentKey.of(path.in(document)))
          : path.in(document);
    }
  }

  private final List<Field> fields = new ArrayList<>();
  private final Set<String> wholeFields = new HashSet<>(Set.of(Names.ID));
  private final boolean keepsMisfits;

  /** Of the table's columns, it judges those that a reader is shown. */
  RowCheck(Table table, List<Column> shown, Dates dates) {
    keepsMisfits = table.column(Role.EXTRA).isPresent();
    Set<String> names = Set.copyOf(shown.stream().map(Column::name).toList());
    for (Column column : table.columns()) {
      ColumnType type = column.type();
      if (names.contains(column.name())
          && column.isInsertable()
          && table.roleOf(column) == Role.FIELD
          && !(type instanceof ColumnType.Opaque)) {
        FieldPath path = FieldPath.of(column.name(), table.options());
        Fitter fitter = new Fitter(dates, table.originOf(column));
        fields.add(
            new Field(column, type, path, new ValueCheck(fitter, keepsMisfits && !path.isInId())));
        if (path.isTopLevel()) {
          wholeFields.add(path.root());
        }
      }
    }
  }

  List<Field> fields() {
    return fields;
  }

  /** The dotted path of the first value that the row has wrong. */
  Optional<String> fault(RawBsonDocument raw, List<BsonValue> cells, String extraJson) {
    BsonDocument document = BsonCursor.decode(raw);
    BsonDocument extra;
    try {
      extra = ExtendedJson.readExtra(extraJson);
    } catch (UncheckedIOException | IllegalArgumentException | BSONException unreadable) {
      return Optional.of(Names.EXTRA);
    }
    if (ExtendedJson.isPacked(extraJson)) {
      BsonDocument owed = document.clone();
      owed.remove(Names.ID);
      return owed.equals(extra) ? Optional.empty() : Optional.of(Names.EXTRA);
    }
    Optional<String> fault = fault(document, cells, extra);
    return fault.flatMap(
        path ->
            RepeatedKeys.in(raw)
                .map(it -> fault(it.first(), cells, it.withoutRepeats(extra)))
                .orElse(fault));
  }

  private Optional<String> fault(BsonDocument document, List<BsonValue> cells, BsonDocument extra) {
    for (int i = 0; i < fields.size(); i++) {
      Field field = fields.get(i);
      BsonValue value = field.valueIn(document);
      String fault = field.check().fault(field.type(), value, cells.get(i), field.path().in(extra));
      if (fault != null && !takesDefault(field, document)) {
        return Optional.of(field.path() + fault);
      }
    }
    return keepsMisfits ? faultInExtra(document, extra) : Optional.empty();
  }

  /** It must hold what no column does, and nothing that the document lacks. */
  private Optional<String> faultInExtra(BsonDocument document, BsonDocument extra) {
    for (Map.Entry<String, BsonValue> kept : extra.entrySet()) {
      if (!Containment.within(kept.getValue(), document.get(kept.getKey(), BsonNull.VALUE))) {
        return Optional.of(kept.getKey());
      }
    }
    for (Map.Entry<String, BsonValue> field : document.entrySet()) {
      String name = field.getKey();
      if (!wholeFields.contains(name)
          && !Containment.within(
              withoutColumns(name, field.getValue()), extra.get(name, BsonNull.VALUE))) {
        return Optional.of(name);
      }
    }
    return Optional.empty();
  }

  private BsonValue withoutColumns(String root, BsonValue value) {
    BsonValue rest = value;
    for (Field field : fields) {
      List<String> path = field.path().names();
      if (field.path().root().equals(root)) {
        rest = Containment.without(rest, path.subList(1, path.size()));
      }
    }
    return rest;
  }

  /** The server fills such a column when load has nothing for it. */
  private static boolean takesDefault(Field field, BsonDocument document) {
    if (!field.column().hasDefault()) {
      return false;
    }
    Fitter.Fitted fitted = field.fit(document);
    return field.valueIn(document).isNull()
        || (fitted.misfit() != null && fitted.cell().equals(Fitter.blank(field.type())));
  }
}
