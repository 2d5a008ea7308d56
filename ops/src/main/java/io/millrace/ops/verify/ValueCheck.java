package io.millrace.ops.verify;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.load.column.ColumnType;
import io.millrace.load.column.ColumnType.Family;
import io.millrace.load.column.Fitter;
import io.millrace.load.column.Widening;
import io.millrace.schemas.binary.ByteSource;
import java.util.Map;
import java.util.stream.IntStream;
import org.bson.BsonArray;
import org.bson.BsonBinary;
import org.bson.BsonBinarySubType;
import org.bson.BsonDocument;
import org.bson.BsonNull;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/**
 * Judges one column's cell against MongoDB's value. The value must be in the cell exactly, or else
 * in {@code _extra}, with the cell blank or nearest. Either is right, since a row may be older than
 * its column.
 *
 * @param keepsMisfits whether the table has an {@code _extra}
 */
record ValueCheck(Fitter fitter, boolean keepsMisfits) {
  private static final BsonDocument NO_FIELDS = new BsonDocument();

  /**
   * Where below the value the first fault is, as in {@code .city}; empty for the value itself.
   *
   * @param extra what {@code _extra} has in the value's place
   */
  @Nullable String fault(ColumnType type, BsonValue value, BsonValue cell, BsonValue extra) {
    if (isPlainly(type, value, cell)) {
      return null;
    }
    if (value instanceof BsonDocument fields
        && (type instanceof ColumnType.TupleOf || type instanceof ColumnType.MapOf)
        && (extra.isDocument() || extra.isNull())) {
      return faultInFields(
          type, fields, cell.asDocument(), extra.isDocument() ? extra.asDocument() : NO_FIELDS);
    }
    Fitter.Fitted fitted = fitter.fit(type, value);
    boolean inCell = fitted.cell().equals(cell) && (fitted.misfit() == null || !keepsMisfits);
    boolean right =
        inCell
            || (!extra.isNull()
                && Containment.within(value, extra)
                && isBlankOr(type, fitted.cell(), cell));
    return right ? null : "";
  }

  private @Nullable String faultInFields(
      ColumnType type, BsonDocument fields, BsonDocument cells, BsonDocument extra) {
    for (Map.Entry<String, BsonValue> field : fields.entrySet()) {
      String name = field.getKey();
      ColumnType inner = typeOf(type, name);
      BsonValue kept = extra.get(name, BsonNull.VALUE);
      String fault =
          inner != null
              ? fault(inner, field.getValue(), cells.get(name, Fitter.blank(inner)), kept)
              : !keepsMisfits || Containment.within(field.getValue(), kept) ? null : "";
      if (fault != null) {
        return "." + name + fault;
      }
    }
    for (Map.Entry<String, BsonValue> cell : cells.entrySet()) {
      if (!fields.containsKey(cell.getKey())) {
        return "." + cell.getKey();
      }
    }
    return null;
  }

  /** The common cases, without the arithmetic of {@link Fitter}. False means only "look closer". */
  private static boolean isPlainly(ColumnType type, BsonValue value, BsonValue cell) {
    if (type instanceof ColumnType.Scalar scalar) {
      return cell instanceof BsonBinary bytes
          ? isPlainly(scalar, value, bytes.getData())
          : value.isNull();
    }
    if (type instanceof ColumnType.ArrayOf array && value instanceof BsonArray items) {
      BsonArray cells = cell.asArray();
      boolean plain = items.size() == cells.size();
      for (int i = 0; plain && i < items.size(); i++) {
        plain = isPlainly(array.element(), items.get(i), cells.get(i));
      }
      return plain;
    }
    if (type instanceof ColumnType.TupleOf tuple && value instanceof BsonDocument fields) {
      for (Map.Entry<String, ColumnType.Element> element : tuple.elements().entrySet()) {
        String name = element.getKey();
        ColumnType inner = element.getValue().type();
        if (!isPlainly(
            inner,
            fields.get(name, BsonNull.VALUE),
            cell.asDocument().get(name, Fitter.blank(inner)))) {
          return false;
        }
      }
      return tuple.elements().keySet().containsAll(fields.keySet());
    }
    return false;
  }

  private static boolean isPlainly(ColumnType.Scalar type, BsonValue value, byte[] cell) {
    if (type.family() == Family.STRING && value.isString()) {
      return new String(cell, UTF_8).equals(value.asString().getValue());
    }
    if (type.is(Family.SIGNED, Integer.BYTES) && value.isInt32()) {
      return ByteSource.int32(cell, 0) == value.asInt32().getValue();
    }
    if (type.is(Family.SIGNED, Long.BYTES) && (value.isInt32() || value.isInt64())) {
      return ByteSource.int64(cell, 0) == value.asNumber().longValue();
    }
    if (type.is(Family.FLOAT, Double.BYTES) && (value.isDouble() || value.isInt32())) {
      return ByteSource.int64(cell, 0)
          == Double.doubleToRawLongBits(value.asNumber().doubleValue());
    }
    return type.family() == Family.DATE_TIME64
        && type.scale() == 3
        && value.isDateTime()
        && ByteSource.int64(cell, 0) == value.asDateTime().getValue();
  }

  /** Whether each part of the cell is either blank or that part of the nearest value. */
  private static boolean isBlankOr(ColumnType type, BsonValue nearest, BsonValue cell) {
    if (cell.equals(nearest) || cell.equals(Fitter.blank(type)) || isBytesOfUuid(cell, nearest)) {
      return true;
    }
    if (type instanceof ColumnType.Scalar scalar) {
      return scalar.family() == Family.DECIMAL
          && cell instanceof BsonBinary stored
          && nearest instanceof BsonBinary wanted
          && Widening.wasRoundedWhenNarrower(
              scalar, ByteSource.signed(wanted.getData()), ByteSource.signed(stored.getData()));
    }
    if (type instanceof ColumnType.ArrayOf array) {
      BsonArray cells = cell.asArray();
      return cells.size() == nearest.asArray().size()
          && IntStream.range(0, cells.size())
              .allMatch(i -> isBlankOr(array.element(), nearest.asArray().get(i), cells.get(i)));
    }
    return cell instanceof BsonDocument cells
        && cells.entrySet().stream()
            .allMatch(
                field -> {
                  ColumnType inner = typeOf(type, field.getKey());
                  BsonValue part = nearest.asDocument().get(field.getKey());
                  return inner != null && part != null && isBlankOr(inner, part, field.getValue());
                });
  }

  /** A String column that was inferred from other binary shows a UUID's bytes, and not its text. */
  private static boolean isBytesOfUuid(BsonValue cell, BsonValue nearest) {
    return cell instanceof BsonBinary bytes
        && bytes.getData().length == 16
        && nearest instanceof BsonBinary text
        && new BsonBinary(BsonBinarySubType.UUID_STANDARD, bytes.getData())
            .asUuid()
            .toString()
            .equals(new String(text.getData(), UTF_8));
  }

  private static @Nullable ColumnType typeOf(ColumnType tupleOrMap, String field) {
    if (tupleOrMap instanceof ColumnType.MapOf map) {
      return map.value();
    }
    ColumnType.Element element = ((ColumnType.TupleOf) tupleOrMap).elements().get(field);
    return element == null ? null : element.type();
  }
}
