package io.millrace.system.checker;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.bson.BsonArray;
import org.bson.BsonBinary;
import org.bson.BsonDocument;
import org.bson.BsonNull;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.types.Decimal128;

/**
 * Compares a table with its collections, value for value. It follows the documented type rules and
 * shares no code with the jobs or with {@code verify}.
 */
public final class Comparison {
  private static final int SHOWN_CHARS = 160;

  private record Identity(String source, Key key) {
    @Override
    public String toString() {
      return source + " " + key;
    }
  }

  private record Text(String kind, byte[] bytes) {
    Text(String kind, String text) {
      this(kind, text.getBytes(UTF_8));
    }
  }

  private final List<Anomaly> anomalies = new ArrayList<>();

  /** A String column does not say what its text was, so it may stand for only one kind. */
  private final Map<String, String> textKinds = new HashMap<>();

  private final boolean extraByValue;

  private Comparison(boolean extraByValue) {
    this.extraByValue = extraByValue;
  }

  /**
   * The differences of a table that has fewer or other columns than its topic has fields. What load
   * moves to {@code _extra} is as the event had it: a number in the field's widened type, and no
   * null field.
   */
  public static List<String> differencesByValue(
      Map<String, List<BsonDocument>> documents, byte[] table) {
    return anomalies(documents, Row.readAll(table), true).stream()
        .map(Anomaly::description)
        .toList();
  }

  /**
   * Describes each missing, extra, repeated and differing row.
   *
   * @param documents by {@code database.collection}
   * @param table every column of the table, as RowBinaryWithNamesAndTypes
   */
  public static List<String> differences(Map<String, List<BsonDocument>> documents, byte[] table) {
    return differences(documents, Row.readAll(table));
  }

  static List<String> differences(Map<String, List<BsonDocument>> documents, List<Row> rows) {
    return anomalies(documents, rows).stream().map(Anomaly::description).toList();
  }

  static List<Anomaly> anomalies(Map<String, List<BsonDocument>> documents, List<Row> rows) {
    return anomalies(documents, rows, false);
  }

  private static List<Anomaly> anomalies(
      Map<String, List<BsonDocument>> documents, List<Row> rows, boolean extraByValue) {
    Map<Identity, BsonDocument> unmatched = new LinkedHashMap<>();
    documents.forEach(
        (source, all) ->
            all.forEach(one -> unmatched.put(new Identity(source, Key.of(one.get("_id"))), one)));

    Comparison comparison = new Comparison(extraByValue);
    Set<Identity> seen = new HashSet<>();
    for (Row row : rows) {
      Identity identity = new Identity(row.source(), row.key());
      BsonDocument document = unmatched.remove(identity);
      if (!seen.add(identity)) {
        comparison.report(Anomaly.Kind.DUPLICATE, identity + " is repeated");
      } else if (document == null) {
        comparison.report(Anomaly.Kind.REVIVED, identity + " is extra");
      } else {
        BsonDocument fields = new BsonDocument();
        fields.putAll(document);
        fields.remove("_id");
        comparison.compare(identity, "", fields, row.document());
      }
    }
    unmatched
        .keySet()
        .forEach(identity -> comparison.report(Anomaly.Kind.LOST, identity + " is missing"));
    return comparison.anomalies;
  }

  private void report(Anomaly.Kind kind, String description) {
    anomalies.add(new Anomaly(kind, description));
  }

  private void compare(Identity row, String path, BsonValue expected, Value actual) {
    if (expected.isDocument() && actual instanceof Value.Fields found) {
      Set<String> names = new LinkedHashSet<>(expected.asDocument().keySet());
      names.addAll(found.fields().keySet());
      for (String name : names) {
        compare(
            row,
            path + "/" + name,
            expected.asDocument().get(name, BsonNull.VALUE),
            found.fields().getOrDefault(name, Value.ABSENT));
      }
    } else if (expected.isArray()
        && actual instanceof Value.Items found
        && expected.asArray().size() == found.items().size()) {
      for (int i = 0; i < found.items().size(); i++) {
        compare(row, path + "[]", expected.asArray().get(i), found.items().get(i));
      }
    } else if (!holds(row.source() + path, actual, expected)) {
      report(
          Anomaly.Kind.STALE,
          "%s differs at %s: MongoDB has %s, the table has %s"
              .formatted(
                  row, path, shorten(ExtendedJson.print(expected)), shorten(actual.toString())));
    }
  }

  private boolean holds(String column, Value actual, BsonValue expected) {
    if (actual instanceof Value.Exact exact) {
      // Printing alike covers the decimals that have several encodings.
      return exact.bson().equals(expected)
          || ExtendedJson.print(exact.bson()).equals(ExtendedJson.print(expected))
          || (extraByValue && byValue(exact.bson()).equals(byValue(expected)));
    } else if (actual instanceof Value.Bytes found) {
      return text(expected)
          .filter(text -> Arrays.equals(text.bytes(), found.bytes()))
          .filter(
              text -> textKinds.computeIfAbsent(column, unused -> text.kind()).equals(text.kind()))
          .isPresent();
    } else if (actual instanceof Value.Whole found) {
      return isInteger(expected) && expected.asNumber().longValue() == found.number();
    } else if (actual instanceof Value.Real found) {
      return expected.isDouble()
          ? Double.compare(expected.asDouble().getValue(), found.number()) == 0
          : Double.isFinite(found.number()) && isInteger(expected, new BigDecimal(found.number()));
    } else if (actual instanceof Value.Decimal found) {
      return expected.isDecimal128()
          ? isDecimal(expected.asDecimal128().getValue(), found.number())
          : isInteger(expected, found.number());
    } else if (actual instanceof Value.Flag found) {
      return expected.isBoolean() && expected.asBoolean().getValue() == found.set();
    } else if (actual instanceof Value.Millis found) {
      return expected.isDateTime() && expected.asDateTime().getValue() == found.sinceEpoch();
    } else if (actual instanceof Value.Seconds found) {
      return expected.isTimestamp()
          && expected.asTimestamp().getValue() == found.sinceEpoch() << 32;
    }
    return isBlank(actual) && isBlank(expected);
  }

  private static BsonValue byValue(BsonValue value) {
    if (value.isArray()) {
      return new BsonArray(value.asArray().stream().map(Comparison::byValue).toList());
    }
    if (value.isDocument()) {
      BsonDocument fields = new BsonDocument();
      value.asDocument().forEach((name, field) -> fields.put(name, byValue(field)));
      fields.values().removeIf(BsonValue::isNull);
      return fields;
    }
    BigDecimal number = null;
    if (isInteger(value)) {
      number = BigDecimal.valueOf(value.asNumber().longValue());
    } else if (value.isDouble() && Double.isFinite(value.asDouble().getValue())) {
      number = new BigDecimal(value.asDouble().getValue());
    } else if (value.isDecimal128() && value.asDecimal128().getValue().isFinite()) {
      number = new BigDecimal(value.asDecimal128().getValue().toString());
    }
    return number == null
        ? value
        : new BsonDocument("number", new BsonString(number.stripTrailingZeros().toString()));
  }

  private static Optional<Text> text(BsonValue value) {
    return Optional.ofNullable(
        switch (value.getBsonType()) {
          case STRING -> new Text("string", value.asString().getValue());
          case OBJECT_ID -> new Text("objectId", value.asObjectId().getValue().toHexString());
          case SYMBOL -> new Text("symbol", value.asSymbol().getSymbol());
          case JAVASCRIPT -> new Text("code", value.asJavaScript().getCode());
          case REGULAR_EXPRESSION ->
              new Text(
                  "regex",
                  "/"
                      + value.asRegularExpression().getPattern()
                      + "/"
                      + value.asRegularExpression().getOptions());
          case MIN_KEY, MAX_KEY, UNDEFINED, DB_POINTER, JAVASCRIPT_WITH_SCOPE ->
              new Text("json", ExtendedJson.print(value));
          case BINARY -> {
            BsonBinary binary = value.asBinary();
            if (binary.getType() == 4 && binary.getData().length == 16) {
              yield new Text("uuid", binary.asUuid().toString());
            }
            yield new Text("binary " + binary.getType(), binary.getData());
          }
          default -> null;
        });
  }

  private static boolean isInteger(BsonValue value) {
    return value.isInt32() || value.isInt64();
  }

  private static boolean isInteger(BsonValue value, BigDecimal number) {
    return isInteger(value)
        && BigDecimal.valueOf(value.asNumber().longValue()).compareTo(number) == 0;
  }

  private static boolean isDecimal(Decimal128 value, BigDecimal number) {
    return value.isFinite()
        && value.isNegative() == (number.signum() < 0)
        && new BigDecimal(value.toString()).compareTo(number) == 0;
  }

  /** Columns do not tell null, missing, {@code []} and <code>{}</code> apart. */
  private static boolean isBlank(BsonValue value) {
    return value.isNull()
        || (value.isArray() && value.asArray().isEmpty())
        || (value.isDocument()
            && value.asDocument().values().stream().allMatch(Comparison::isBlank));
  }

  private static boolean isBlank(Value value) {
    return value instanceof Value.Absent
        || (value instanceof Value.Items array && array.items().isEmpty())
        || (value instanceof Value.Fields document
            && document.fields().values().stream().allMatch(Comparison::isBlank));
  }

  private static String shorten(String text) {
    return text.length() <= SHOWN_CHARS ? text : text.substring(0, SHOWN_CHARS) + "...";
  }
}
