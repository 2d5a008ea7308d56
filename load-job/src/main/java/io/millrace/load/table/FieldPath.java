package io.millrace.load.table;

import io.millrace.runtime.config.Route;
import io.millrace.schemas.names.Names;
import io.millrace.schemas.types.Shape;
import java.util.List;
import java.util.Optional;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonNull;
import org.bson.BsonValue;

/** Where in a document a column's value is. A path through an array gives an array. */
public record FieldPath(List<String> names) {
  public static FieldPath dotted(String path) {
    return new FieldPath(List.of(path.split("\\.", -1)));
  }

  /** The field of a column that the route gives no source. A dot is a Nested column's. */
  public static FieldPath ofColumn(String column) {
    return new FieldPath(dotted(column).names.stream().map(Names::original).toList());
  }

  public static FieldPath of(String column, Route.Options options) {
    if (column.equals(IdColumn.FIELDS)) {
      return dotted(Names.ID);
    }
    Route.Column declared = options.columns().get(column);
    return declared == null || declared.from() == null ? ofColumn(column) : dotted(declared.from());
  }

  public String root() {
    return names.get(0);
  }

  public boolean isTopLevel() {
    return names.size() == 1;
  }

  /** Whether it is the document's {@code _id}, which an event has only as its key. */
  public boolean isId() {
    return isTopLevel() && root().equals(Names.ID);
  }

  /** Whether it is the {@code _id} or a field of it. */
  public boolean isInId() {
    return root().equals(Names.ID);
  }

  /** The shape at the path, if documents have had a value there. */
  public Optional<Shape> in(Shape shape) {
    if (names.isEmpty()) {
      return Optional.of(shape);
    }
    if (shape instanceof Shape.ArrayOf array) {
      return in(array.element()).map(Shape.ArrayOf::new);
    }
    if (shape instanceof Shape.MapOf map) {
      return rest().in(map.value());
    }
    return shape instanceof Shape.Document document
        ? Optional.ofNullable(document.fields().get(root())).flatMap(rest()::in)
        : Optional.empty();
  }

  /** The value at the path, or BSON's null. */
  public BsonValue in(BsonValue value) {
    if (names.isEmpty()) {
      return value;
    }
    if (value.isArray()) {
      return new BsonArray(value.asArray().stream().map(this::in).toList());
    }
    return value.isDocument()
        ? rest().in(value.asDocument().get(root(), BsonNull.VALUE))
        : BsonNull.VALUE;
  }

  /** A misfit at the path, nested as the document is. An array on the way goes in whole. */
  public BsonValue nest(BsonValue document, BsonValue misfit) {
    if (names.isEmpty()) {
      return misfit;
    }
    return document.isDocument()
        ? new BsonDocument(
            root(), rest().nest(document.asDocument().get(root(), BsonNull.VALUE), misfit))
        : document;
  }

  private FieldPath rest() {
    return new FieldPath(names.subList(1, names.size()));
  }

  @Override
  public String toString() {
    return String.join(".", names);
  }
}
