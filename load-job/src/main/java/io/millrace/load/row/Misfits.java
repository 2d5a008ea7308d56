package io.millrace.load.row;

import io.millrace.load.column.ColumnType;
import io.millrace.load.column.Fitter;
import io.millrace.load.table.FieldPath;
import io.millrace.schemas.types.ExtendedJson;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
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
  BsonValue fit(Layout.Slot slot, BsonValue document) {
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

  BsonDocument values() {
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
