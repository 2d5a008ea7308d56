package io.millrace.load.row;

import io.millrace.load.column.ColumnType;
import io.millrace.load.column.Dates;
import io.millrace.load.column.Fitter;
import io.millrace.load.table.Column;
import io.millrace.load.table.FieldPath;
import io.millrace.load.table.Role;
import io.millrace.load.table.Stamp;
import io.millrace.load.table.Table;
import io.millrace.runtime.sql.Sql;
import io.millrace.schemas.types.Shape;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Which columns of a table load fills, and from what.
 *
 * @param refused the columns that ClickHouse would not widen
 */
public record Layout(Table table, List<Slot> slots, Dates dates, Set<String> refused) {
  /**
   * A column that load fills.
   *
   * @param type as it is sent, which is Nullable where NULL stands for the column's default
   * @param path the field of a {@link Role#FIELD}
   * @param widens whether a value can have it {@linkplain Widening widened}
   */
  public record Slot(
      String name, ColumnType type, Role role, FieldPath path, Fitter fitter, boolean widens) {
    boolean isInferred() {
      return fitter.origin() == Fitter.Origin.INFERRED;
    }
  }

  /** A column for which none of the shapes has a field is left to the server's default. */
  public static Layout of(
      Table table, Collection<Shape.Document> shapes, Dates dates, Set<String> refused) {
    Set<String> fields = new HashSet<>();
    shapes.forEach(shape -> fields.addAll(shape.fields().keySet()));
    List<Slot> slots = new ArrayList<>();
    for (Column column : table.columns()) {
      ColumnType type = column.type();
      Role role = table.roleOf(column);
      FieldPath path = FieldPath.of(column.name(), table.options());
      boolean declared = table.options().columns().containsKey(column.name());
      boolean filled =
          role != Role.FIELD
              || declared
              || path.isInId()
              || fields.contains(path.root())
              || (table.isUsersOwn() && !column.hasDefault());
      if (!filled || !column.isInsertable() || type instanceof ColumnType.Opaque) {
        continue;
      }
      if (column.hasDefault() && type instanceof ColumnType.Scalar scalar) {
        type = scalar.wrapped(scalar.sql(), true);
      }
      slots.add(
          new Slot(
              column.name(),
              type,
              role,
              path,
              new Fitter(dates, table.originOf(column)),
              table.infers(column) && !column.inKey() && !refused.contains(column.name())));
    }
    return new Layout(table, List.copyOf(slots), dates, Set.copyOf(refused));
  }

  /** Whether misfits have a place. In the user's table they may only be counted. */
  public boolean keepsExtra() {
    return slots.stream().anyMatch(slot -> slot.role == Role.EXTRA);
  }

  /** The table and columns of an INSERT. */
  public String into() {
    Stamp stamp = table.stamp();
    // A thousand long names would not fit in a URL, and each block names its own columns anyway.
    String columns =
        stamp == null
            ? Sql.names(slots.stream().map(Slot::name).toList())
            : "*, " + Sql.name(stamp.guardColumn());
    return Sql.name(table.storage()) + " (" + columns + ")";
  }
}
