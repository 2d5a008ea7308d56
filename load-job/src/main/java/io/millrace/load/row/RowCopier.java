package io.millrace.load.row;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.millrace.load.column.CellReader;
import io.millrace.load.column.ColumnType;
import io.millrace.load.column.Dates;
import io.millrace.load.column.Fitter;
import io.millrace.load.column.TypeMapping;
import io.millrace.load.table.Column;
import io.millrace.load.table.FieldPath;
import io.millrace.load.table.IdColumn;
import io.millrace.load.table.Role;
import io.millrace.load.table.Table;
import io.millrace.runtime.sql.Sql;
import io.millrace.schemas.event.DocumentKey;
import io.millrace.schemas.names.Names;
import io.millrace.schemas.types.ExtendedJson;
import io.millrace.schemas.types.Shape;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.bson.BsonBinary;
import org.bson.BsonDocument;
import org.bson.BsonNull;
import org.bson.BsonValue;

/**
 * Turns a stored row into one of a table that has other types. A column whose type stays keeps its
 * bytes. Any other is decoded, has its misfits put back, and is fitted.
 */
public final class RowCopier {
  private static final ColumnType TEXT = ColumnType.parse("String");

  private final Table from;
  private final List<Column> read;
  private final List<ColumnType> readTypes;
  private final List<FieldPath> paths;
  private final Map<String, Integer> indexes = new HashMap<>();

  /** The columns whose values can be decoded, and so fitted again. */
  private final Set<Integer> inferred = new HashSet<>();

  /** A row's key, its {@code _extra}, and each stored column's cell. */
  public record Row(DocumentKey key, String extra, List<BsonValue> cells) {}

  public RowCopier(Table from, Collection<Shape.Document> shapes) {
    this.from = from;
    read = from.columns().stream().filter(Column::isStored).toList();
    readTypes = read.stream().map(RowCopier::sentAs).toList();
    paths = read.stream().map(it -> FieldPath.of(it.name(), from.options())).toList();
    for (int i = 0; i < read.size(); i++) {
      Column column = read.get(i);
      FieldPath path = paths.get(i);
      indexes.put(column.name(), i);
      if (from.infers(column)
          && TypeMapping.isInferred(column.type())
          && shapes.stream().anyMatch(it -> path.in(it).isPresent())) {
        inferred.add(i);
      }
    }
  }

  /** With no filter but on the marker, so that nothing is pruned before {@code FINAL}. */
  public String liveRows() {
    return Sql.name(from.storage())
        + " FINAL"
        + (from.options().history() ? "" : " WHERE _deleted = 0");
  }

  public String query() {
    return IntStream.range(0, read.size())
        .mapToObj(
            i ->
                "CAST(%s, %s)"
                    .formatted(Sql.name(read.get(i).name()), Sql.text(readTypes.get(i).wire())))
        .collect(joining(", ", "SELECT ", " FROM " + liveRows()));
  }

  public Row read(CellReader in) throws IOException {
    List<BsonValue> cells = new ArrayList<>(read.size());
    for (ColumnType type : readTypes) {
      cells.add(in.cell(type));
    }
    Function<String, String> text =
        name ->
            new String(cells.get(requireNonNull(indexes.get(name))).asBinary().getData(), UTF_8);
    return new Row(
        new DocumentKey(text.apply(Names.ID), text.apply(Names.ID_TYPE)),
        text.apply(Names.EXTRA),
        cells);
  }

  /** The columns of a table that is to hold rows, each as it is sent. */
  public List<Layout.Slot> slots(List<Column> columns, Dates dates) {
    return columns.stream()
        .filter(Column::isStored)
        .map(
            it -> {
              FieldPath path = FieldPath.of(it.name(), from.options());
              boolean fitted =
                  indexes.containsKey(it.name())
                      ? inferred.contains(indexes.get(it.name()))
                      : !path.isInId();
              return new Layout.Slot(
                  it.name(),
                  sentAs(it),
                  from.roleOf(it),
                  path,
                  new Fitter(dates, from.originOf(it)),
                  fitted);
            })
        .toList();
  }

  /** What a row holds for one of those, if it is fitted: the column's value under its misfits. */
  public BsonValue valueOf(Row row, BsonDocument extra, Layout.Slot slot) {
    Integer index = indexes.get(slot.name());
    BsonValue stored =
        index == null
            ? BsonNull.VALUE
            : CellReader.valueOf(readTypes.get(index), row.cells().get(index));
    BsonValue misfit = slot.path().in(extra);
    return misfit.isNull() ? stored : ExtendedJson.overlay(stored, misfit);
  }

  /** The row's cell for each slot. */
  public List<BsonValue> convert(Row row, List<Layout.Slot> slots) {
    BsonDocument extra = ExtendedJson.readExtra(row.extra());
    Misfits misfits = new Misfits();
    List<Layout.Slot> fitted = new ArrayList<>();
    List<BsonValue> cells = new ArrayList<>(slots.size());
    for (Layout.Slot slot : slots) {
      Integer index = indexes.get(slot.name());
      if (slot.widens()
          && (index == null
              || extra.containsKey(slot.path().root())
              || !slot.type().equals(readTypes.get(index)))) {
        Fitter.Fitted value = slot.fitter().fit(slot.type(), valueOf(row, extra, slot));
        cells.add(value.cell());
        fitted.add(slot);
        // What another column derives from a field is in that field's own.
        if (value.misfit() != null && slot.name().equals(Names.column(slot.path().root()))) {
          misfits.add(slot.path().root(), value.misfit());
        }
      } else if (slot.path().isInId()
          && slot.role() == Role.FIELD
          && (!slot.path().isId() || slot.name().equals(IdColumn.FIELDS))) {
        cells.add(slot.fitter().fit(slot.type(), slot.path().in(row.key().toCompoundId())).cell());
      } else {
        cells.add(index == null ? Fitter.blank(slot.type()) : row.cells().get(index));
      }
    }
    String text =
        misfits.addTo(
            row.extra(),
            extra,
            fitted,
            slot -> Optional.ofNullable(indexes.get(slot.name())).map(readTypes::get));
    for (int i = 0; i < slots.size(); i++) {
      if (slots.get(i).role() == Role.EXTRA && !text.equals(row.extra())) {
        cells.set(i, new BsonBinary(text.getBytes(UTF_8)));
      }
    }
    return cells;
  }

  /** The server casts a type that load does not know to text and back. */
  private static ColumnType sentAs(Column column) {
    return column.type() instanceof ColumnType.Opaque ? TEXT : column.type();
  }
}
