package io.millrace.ops.verify;

import com.fasterxml.jackson.annotation.JsonInclude;
import io.millrace.schemas.event.DocumentKey;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * One document that the table has wrong.
 *
 * @param idType empty if the table does not keep it
 * @param field the dotted path of the first value that differs
 */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record Difference(Kind kind, String id, String idType, @Nullable String field) {
  /** What is wrong, as seen from the table. */
  public enum Kind {
    MISSING,
    /** A row with no document, or a document's second row. */
    EXTRA,
    DIFFERING
  }

  static Difference of(Kind kind, DocumentKey key) {
    return new Difference(kind, key.id(), key.type(), null);
  }

  DocumentKey key() {
    return new DocumentKey(id, idType);
  }

  String text() {
    return "%-9s _id %s%s%s"
        .formatted(
            kind.name().toLowerCase(Locale.ROOT),
            id,
            idType.isEmpty() ? "" : " (" + idType + ")",
            field == null ? "" : ", in " + field);
  }
}
