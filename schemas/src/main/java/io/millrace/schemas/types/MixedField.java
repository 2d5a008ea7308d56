package io.millrace.schemas.types;

import io.millrace.schemas.Json;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;

/**
 * A field of which at least one value in a hundred has another type than its column.
 *
 * @param other the commonest of those types
 * @param share of the field's values, from 0 to 1
 */
public record MixedField(String path, Shape type, Shape other, double share) {
  /** As many as a person will read. */
  public static List<MixedField> worst(List<MixedField> fields) {
    return fields.stream().sorted(Comparator.comparingDouble(it -> -it.share)).limit(20).toList();
  }

  /** What that does to an answer. */
  public String problem() {
    return "%d%% of %s is not %s, and reads as %s."
        .formatted(
            Math.round(share * 100),
            path,
            word(type),
            PathStats.isText(type) ? "text" : type instanceof Shape.Scalar ? "NULL" : "empty");
  }

  public String fix() {
    if (!(other instanceof Shape.Scalar scalar)
        || scalar.kind() == Kind.BINARY
        || path.contains("*")) {
      return "Convert it in MongoDB, or read it from _extra.";
    }
    String column =
        scalar.kind().isText()
            ? "String"
            : scalar.kind().isNumber()
                ? "Float64"
                : scalar.kind() == Kind.BOOLEAN ? "Bool" : "DateTime64(3)";
    return "Convert it in MongoDB, or give its route a second column: {from: %s, type: \"Nullable(%s)\"}."
        .formatted(Json.write(path), column);
  }

  private static String word(Shape type) {
    if (!(type instanceof Shape.Scalar scalar)) {
      return "a document";
    }
    Kind kind = scalar.kind();
    return kind.isText()
        ? "text"
        : kind.isNumber()
            ? "a number"
            : kind == Kind.BINARY ? "binary" : "a " + kind.name().toLowerCase(Locale.ROOT);
  }
}
