package io.millrace.system.checker;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads one ClickHouse type from RowBinary, the one format that gives every bit of a value. */
interface ColumnType {
  Pattern ESCAPE = Pattern.compile("_x([0-9A-F]{4})_");

  /** Reads the next value from a little-endian buffer. */
  Value read(ByteBuffer in);

  static ColumnType parse(String type) {
    int open = type.indexOf('(');
    List<String> arguments =
        open < 0 ? List.of() : split(type.substring(open + 1, type.length() - 1));
    return switch (open < 0 ? type : type.substring(0, open)) {
      case "Nullable" -> nullable(parse(arguments.get(0)));
      case "LowCardinality" -> parse(arguments.get(0));
      case "Array" -> array(parse(arguments.get(0)));
      case "Map" -> map(parse(arguments.get(1)));
      case "Tuple" -> tuple(arguments);
      case "String" -> ColumnType::string;
      case "Bool" -> in -> new Value.Flag(in.get() != 0);
      case "Int32" -> in -> new Value.Whole(in.getInt());
      case "Int64" -> in -> new Value.Whole(in.getLong());
      case "Float64" -> in -> new Value.Real(in.getDouble());
      case "Decimal" ->
          decimal(Integer.parseInt(arguments.get(0)), Integer.parseInt(arguments.get(1)));
      case "DateTime64" -> in -> new Value.Millis(in.getLong());
      case "DateTime" -> in -> new Value.Seconds(Integer.toUnsignedLong(in.getInt()));
      default -> throw new IllegalArgumentException("No BSON type should become " + type);
    };
  }

  /** The field that a column or Tuple element stands for. */
  static String fieldName(String column) {
    if (column.equals("_x0000_")) {
      return "";
    }
    return ESCAPE
        .matcher(column)
        .replaceAll(
            unit ->
                Matcher.quoteReplacement(
                    String.valueOf((char) Integer.parseInt(unit.group(1), 16))));
  }

  static Value.Bytes string(ByteBuffer in) {
    byte[] bytes = new byte[length(in)];
    in.get(bytes);
    return new Value.Bytes(bytes);
  }

  static int length(ByteBuffer in) {
    int length = 0;
    for (int shift = 0; ; shift += 7) {
      byte next = in.get();
      length |= (next & 0x7f) << shift;
      if (next >= 0) {
        return length;
      }
    }
  }

  private static ColumnType nullable(ColumnType inner) {
    return in -> in.get() == 0 ? inner.read(in) : Value.ABSENT;
  }

  private static ColumnType array(ColumnType item) {
    return in -> {
      List<Value> items = new ArrayList<>();
      for (int left = length(in); left > 0; left--) {
        items.add(item.read(in));
      }
      return new Value.Items(items);
    };
  }

  private static ColumnType map(ColumnType value) {
    return in -> {
      Map<String, Value> entries = new LinkedHashMap<>();
      for (int left = length(in); left > 0; left--) {
        entries.put(string(in).text(), value.read(in));
      }
      return new Value.Fields(entries);
    };
  }

  private static ColumnType tuple(List<String> elements) {
    Map<String, ColumnType> types = new LinkedHashMap<>();
    for (String element : elements) {
      boolean quoted = element.startsWith("`");
      int end = quoted ? closingQuote(element, 0) + 1 : element.indexOf(' ');
      String name =
          quoted
              ? element.substring(1, end - 1).replaceAll("\\\\(.)", "$1")
              : element.substring(0, end);
      types.put(fieldName(name), parse(element.substring(end).strip()));
    }
    return in -> {
      Map<String, Value> fields = new LinkedHashMap<>();
      types.forEach((name, type) -> fields.put(name, type.read(in)));
      return new Value.Fields(fields);
    };
  }

  private static ColumnType decimal(int precision, int scale) {
    int width = precision <= 9 ? 4 : precision <= 18 ? 8 : precision <= 38 ? 16 : 32;
    return in -> {
      byte[] bigEndian = new byte[width];
      for (int i = width - 1; i >= 0; i--) {
        bigEndian[i] = in.get();
      }
      return new Value.Decimal(new BigDecimal(new BigInteger(bigEndian), scale));
    };
  }

  /** Splits at the commas that are outside brackets and quotes. */
  private static List<String> split(String arguments) {
    List<String> parts = new ArrayList<>();
    int depth = 0;
    int start = 0;
    int at = 0;
    while (at < arguments.length()) {
      switch (arguments.charAt(at)) {
        case '`', '\'' -> at = closingQuote(arguments, at);
        case '(' -> depth++;
        case ')' -> depth--;
        case ',' -> {
          if (depth == 0) {
            parts.add(arguments.substring(start, at).strip());
            start = at + 1;
          }
        }
        default -> {}
      }
      at++;
    }
    parts.add(arguments.substring(start).strip());
    return parts;
  }

  private static int closingQuote(String text, int opening) {
    int at = opening + 1;
    while (text.charAt(at) != text.charAt(opening)) {
      at += text.charAt(at) == '\\' ? 2 : 1;
    }
    return at;
  }
}
