package io.millrace.load.row;

import io.millrace.load.column.ColumnType;
import io.millrace.load.column.Fitter;
import io.millrace.load.column.Widening;
import io.millrace.load.table.FieldPath;
import io.millrace.schemas.names.Names;
import io.millrace.schemas.types.ExtendedJson;
import io.millrace.schemas.types.Values;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/** Gathers what one row's columns cannot hold, for {@code _extra} and for the counts. */
final class Misfits {
  private final List<String> fields = new ArrayList<>();
  private BsonValue values = new BsonDocument();

  /** Adds a value that has no column. */
  void add(String field, BsonValue value) {
    fields.add(field);
    values = ExtendedJson.overlay(values, new BsonDocument(field, value));
  }

  /** Fits a document's field to its column, and returns the cell. */
  BsonValue fit(Layout.Slot slot, BsonDocument document) {
    if (slot.widens()
        && !Widening.toHold(slot.type(), slot.path().in(document)).equals(slot.type())) {
      throw new Outgrown(slot.name(), document);
    }
    Fitter.Fitted fitted = slot.fitter().fit(slot.type(), slot.path().in(document));
    BsonValue misfit = fitted.misfit();
    if (misfit != null) {
      name(slot.path().toString(), slot.type(), misfit);
      values = ExtendedJson.overlay(values, slot.path().nest(document, misfit));
    }
    return fitted.cell();
  }

  private void name(String path, ColumnType.@Nullable Element element, BsonValue misfit) {
    if (element == null) {
      fields.add(path);
    } else {
      name(path, element.type(), misfit);
    }
  }

  private void name(String path, ColumnType type, BsonValue misfit) {
    if (type instanceof ColumnType.TupleOf tuple && misfit.isDocument()) {
      misfit
          .asDocument()
          .forEach((field, inner) -> name(path + "." + field, tuple.elements().get(field), inner));
    } else {
      fields.add(path);
    }
  }

  /**
   * An event's or a row's {@code _extra}, with these misfits, and without what a column now holds.
   *
   * @param before the type that each slot's field had when that was written, if it had one
   */
  String addTo(
      String extra,
      BsonDocument parsed,
      List<Layout.Slot> slots,
      Function<Layout.Slot, Optional<ColumnType>> before) {
    BsonDocument left = new BsonDocument();
    left.putAll(parsed);
    for (Layout.Slot slot :
        parsed.isEmpty() || ExtendedJson.isPacked(extra) ? List.<Layout.Slot>of() : slots) {
      if (slot.path().isTopLevel() && slot.name().equals(Names.column(slot.path().root()))) {
        left.computeIfPresent(
            slot.path().root(),
            (field, misfit) ->
                stillMisfit(misfit, before.apply(slot).orElse(null), slot.type(), slot.fitter()));
      }
    }
    String kept = left.equals(parsed) ? extra : left.isEmpty() ? "" : ExtendedJson.write(left);
    return values().isEmpty() ? kept : ExtendedJson.addToExtra(kept, values());
  }

  private static @Nullable BsonValue stillMisfit(
      BsonValue misfit, @Nullable ColumnType before, ColumnType now, Fitter fitter) {
    if (before instanceof ColumnType.TupleOf old
        && now instanceof ColumnType.TupleOf tuple
        && misfit instanceof BsonDocument fields
        && !fields.isEmpty()) {
      BsonDocument left = new BsonDocument();
      fields.forEach(
          (field, inner) -> {
            ColumnType.Element was = old.elements().get(field);
            ColumnType.Element is = tuple.elements().get(field);
            BsonValue rest =
                is == null
                    ? inner
                    : stillMisfit(inner, was == null ? null : was.type(), is.type(), fitter);
            if (rest != null) {
              left.put(field, rest);
            }
          });
      return left.isEmpty() ? null : left;
    }
    boolean retyped = before == null || !Widening.widest(before).equals(Widening.widest(now));
    return retyped
            && !(misfit instanceof BsonDocument fields && fields.isEmpty())
            && hasPlainTypes(misfit)
            && fitter.fit(now, misfit).misfit() == null
        ? null
        : misfit;
  }

  /** A column does not tell an ObjectId from its text, and may yet become a double. */
  private static boolean hasPlainTypes(BsonValue value) {
    if (value.isArray() || value.isDocument()) {
      return (value.isArray() ? value.asArray() : value.asDocument().values())
          .stream().allMatch(Misfits::hasPlainTypes);
    }
    if (value.isInt64()) {
      return Math.abs((double) value.asInt64().getValue()) < Values.MAX_SAFE_INTEGER;
    }
    return value.isString() || (Values.text(value) == null && !value.isBinary());
  }

  private BsonDocument values() {
    return values.asDocument();
  }

  /** Counts each field, unless capture has: then it is in the event's own {@code _extra}. */
  void count(BsonDocument captures, Consumer<String> counter) {
    for (String field : fields) {
      if (captures.isEmpty()
          || (!captures.containsKey(field) && FieldPath.dotted(field).in(captures).isNull())) {
        counter.accept(field);
      }
    }
  }
}
