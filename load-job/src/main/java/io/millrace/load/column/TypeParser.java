package io.millrace.load.column;

import io.millrace.load.column.ColumnType.Family;
import io.millrace.runtime.sql.Sql;
import io.millrace.schemas.names.Names;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Parses the types in {@code system.columns}, where the server has resolved every alias. */
final class TypeParser {
  private static final Pattern INTEGER = Pattern.compile("(U?)Int(8|16|32|64|128|256)");

  private TypeParser() {}

  static ColumnType parse(String sql) {
    List<String> arguments = Sql.arguments(sql);
    String name = Sql.head(sql);
    ColumnType type =
        switch (name) {
          case "Nullable", "LowCardinality", "SimpleAggregateFunction" ->
              parse(arguments.get(arguments.size() - 1)) instanceof ColumnType.Scalar inner
                  ? inner.wrapped(sql, inner.nullable() || name.equals("Nullable"))
                  : null;
          case "Array" -> holding(parse(arguments.get(0)), ColumnType.ArrayOf::new);
          case "Map" ->
              parse(arguments.get(0)).wire().equals("String")
                  ? holding(parse(arguments.get(1)), ColumnType.MapOf::new)
                  : null;
          case "Tuple" -> tuple(arguments);
          default -> scalar(sql, name, arguments);
        };
    return type == null ? new ColumnType.Opaque(sql) : type;
  }

  private static @Nullable ColumnType holding(ColumnType part, UnaryOperator<ColumnType> whole) {
    return part instanceof ColumnType.Opaque ? null : whole.apply(part);
  }

  private static @Nullable ColumnType tuple(List<String> arguments) {
    Map<String, ColumnType.Element> elements = new LinkedHashMap<>();
    for (String argument : arguments) {
      String head = Sql.head(argument);
      if (!argument.startsWith(" ", head.length())) {
        return null;
      }
      String name = Sql.unquote(head);
      var element = new ColumnType.Element(name, parse(argument.substring(head.length()).strip()));
      if (element.type() instanceof ColumnType.Opaque
          || elements.put(Names.original(name), element) != null) {
        return null;
      }
    }
    return elements.isEmpty() ? null : new ColumnType.TupleOf(elements);
  }

  private static @Nullable ColumnType scalar(String sql, String name, List<String> arguments) {
    Matcher integer = INTEGER.matcher(name);
    if (integer.matches()) {
      Family family = integer.group(1).isEmpty() ? Family.SIGNED : Family.UNSIGNED;
      return simple(sql, family, Integer.parseInt(integer.group(2)) / 8);
    }
    return switch (name) {
      case "String" -> simple(sql, Family.STRING, 0);
      case "FixedString" -> simple(sql, Family.FIXED_STRING, Integer.parseInt(arguments.get(0)));
      case "Bool" -> simple(sql, Family.BOOL, 1);
      case "Float32" -> simple(sql, Family.FLOAT, 4);
      case "Float64" -> simple(sql, Family.FLOAT, 8);
      case "Date" -> simple(sql, Family.DATE, 2);
      case "Date32" -> simple(sql, Family.DATE, 4);
      case "DateTime" -> simple(sql, Family.DATE_TIME, 4);
      case "DateTime64" -> scaled(sql, Family.DATE_TIME64, 8, 0, arguments.get(0));
      case "UUID" -> simple(sql, Family.UUID, 16);
      case "IPv4" -> simple(sql, Family.IP, 4);
      case "IPv6" -> simple(sql, Family.IP, 16);
      case "Enum8" -> enumeration(sql, 1, arguments);
      case "Enum16" -> enumeration(sql, 2, arguments);
      case "Decimal" -> {
        int precision = Integer.parseInt(arguments.get(0));
        int width = precision <= 9 ? 4 : precision <= 18 ? 8 : precision <= 38 ? 16 : 32;
        yield scaled(sql, Family.DECIMAL, width, precision, arguments.get(1));
      }
      default -> null;
    };
  }

  private static ColumnType simple(String sql, Family family, int width) {
    return scaled(sql, family, width, 0, "0");
  }

  private static ColumnType scaled(
      String sql, Family family, int width, int precision, String scale) {
    return new ColumnType.Scalar(
        sql, sql, false, family, width, precision, Integer.parseInt(scale), Map.of());
  }

  private static ColumnType enumeration(String sql, int width, List<String> arguments) {
    Map<String, Integer> members = new LinkedHashMap<>();
    for (String member : arguments) {
      String number = member.substring(member.lastIndexOf('=') + 1).strip();
      members.put(Sql.unquote(Sql.head(member)), Integer.parseInt(number));
    }
    return new ColumnType.Scalar(sql, sql, false, Family.ENUM, width, 0, 0, members);
  }
}
