package io.millrace.load.table;

import static java.util.stream.Collectors.joining;

import io.millrace.runtime.sql.Sql;
import io.millrace.schemas.names.Names;
import java.math.BigInteger;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * How a view shows {@code _id}. A table always stores the key's text, which any id has. Its sorting
 * key starts with {@link #KEY}: a whole number's value, a date's milliseconds, and else 0. So a
 * typed id and a text one both have the index, and a new kind of id changes only the view.
 */
public enum IdColumn {
  TEXT,
  INT32,
  INT64,
  FLOAT,
  DATE,
  BYTES;

  public static final String KEY = Names.GUARD_PREFIX + "id";

  /** A Tuple of the fields of a compound id. */
  public static final String FIELDS = Names.GUARD_PREFIX + "id_fields";

  static final String KEY_DEFINITION =
      Sql.name(KEY)
          + " Int64 DEFAULT multiIf(_id_type = 'number', toInt64OrZero(_id), _id_type = 'date', toInt64OrZero(JSONExtractString(_id, 1, 1)), 0) CODEC(Delta(8), LZ4)";

  /** The function that only {@link #BYTES} calls, whose type is the same as that of text. */
  static final String DECODE = "tryBase64Decode";

  private static final Pattern KEY_DIGITS = Pattern.compile("-?\\d{1,19}");

  /** The one that shows ids of all these kinds exactly. */
  public static IdColumn of(Set<IdKind> kinds) {
    Predicate<Set<IdKind>> within = some -> !kinds.isEmpty() && some.containsAll(kinds);
    if (within.test(Set.of(IdKind.INT32))) {
      return INT32;
    }
    if (within.test(Set.of(IdKind.INT32, IdKind.INT53, IdKind.INT64))) {
      return INT64;
    }
    if (within.test(Set.of(IdKind.INT32, IdKind.INT53, IdKind.FRACTION))) {
      return FLOAT;
    }
    return within.test(Set.of(IdKind.DATE))
        ? DATE
        : within.test(Set.of(IdKind.BINARY)) ? BYTES : TEXT;
  }

  /**
   * Those of the kinds that are left once a table's live rows have only these {@code _id_type}s.
   */
  public static Set<IdKind> narrowed(Set<IdKind> kinds, List<String> idTypes) {
    Set<IdKind> left =
        kinds.stream()
            .filter(kind -> idTypes.equals(List.of(kind.idType)))
            .collect(Collectors.toCollection(TreeSet::new));
    return left.isEmpty() || kinds.contains(IdKind.INEXACT) ? kinds : left;
  }

  /** Whether the ids could have a type again, if those of all other types went. */
  public static boolean mayNarrow(Set<IdKind> kinds) {
    return of(kinds) == TEXT
        && kinds.stream()
            .anyMatch(
                kind ->
                    of(narrowed(kinds, List.of(kind.idType))) != TEXT && !kind.idType.isEmpty());
  }

  /** A condition that the rows of these ids, given as text, meet. It lets the index find them. */
  public static String keyAmong(Collection<String> ids) {
    Set<Long> keys = new TreeSet<>(Set.of(0L));
    for (String id : ids) {
      Matcher digits = KEY_DIGITS.matcher(id);
      if (digits.matches() || (id.startsWith("{\"$date") && digits.find(0))) {
        keys.add(new BigInteger(digits.group()).longValue());
      }
    }
    return keys.stream().map(Object::toString).collect(joining(", ", KEY + " IN (", ")"));
  }

  /** {@code dateType} is the table's, with its zone. */
  String expression(String dateType) {
    return switch (this) {
      case TEXT -> Names.ID;
      // Unlike Int64, this joins with a reference that is a double.
      case INT32 -> "toInt32(" + KEY + ")";
      case INT64 -> KEY;
      case FLOAT ->
          "if(startsWith(_id, '{'), JSONExtractFloat(JSONExtractString(_id, 1)), toFloat64("
              + KEY
              + "))";
      case DATE ->
          "fromUnixTimestamp64Milli(%s, %s)".formatted(KEY, Sql.arguments(dateType).get(1));
      case BYTES -> DECODE + "(JSONExtractString(_id, 1, 1))";
    };
  }

  String type(String dateType) {
    return switch (this) {
      case TEXT, BYTES -> "String";
      case INT32 -> "Int32";
      case INT64 -> "Int64";
      case FLOAT -> "Float64";
      case DATE -> dateType;
    };
  }

  /**
   * An index for look-ups, unless the sorting key serves them, as it can if it starts with the id.
   */
  Optional<String> index(String dateType, boolean sortedById) {
    if (this == TEXT || (sortedById && (this == INT32 || this == INT64))) {
      return Optional.empty();
    }
    return Optional.of(
        "%s %s TYPE %s GRANULARITY 1"
            .formatted(
                indexName(),
                expression(dateType),
                this == DATE && sortedById ? "minmax" : "bloom_filter(0.001)"));
  }

  String indexName() {
    return "millrace_id_" + name().toLowerCase(Locale.ROOT);
  }
}
