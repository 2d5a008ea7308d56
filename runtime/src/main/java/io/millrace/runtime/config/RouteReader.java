package io.millrace.runtime.config;

import io.millrace.runtime.sql.Sql;
import io.millrace.runtime.sql.TableName;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Reads {@code route:}. */
final class RouteReader {

  private RouteReader() {}

  /** Checks the keys of an entry and of its columns, and reads no value. */
  static Section section(Value entry) {
    Section route = new Section(entry, Keys.ROUTE);
    route.find("columns").ifPresent(RouteReader::columnSections);
    return route;
  }

  /** The collections of each history. Capture may look at these keys, but not resolve them. */
  static List<NamePattern> historySources(List<Section> entries) {
    return entries.stream()
        .filter(
            entry ->
                entry.find("mode").filter(it -> !it.hasReference() && isHistory(it)).isPresent())
        .flatMap(entry -> entry.find("source-table").filter(it -> !it.hasReference()).stream())
        .map(Value::fullNamePattern)
        .toList();
  }

  private static boolean isHistory(Value mode) {
    return mode.choice("latest", "history").equals("history");
  }

  static List<Route> read(List<Section> entries, String database) {
    List<Route> routes = new ArrayList<>();
    Map<TableName, Integer> firstByTable = new HashMap<>();
    for (Section entry : entries) {
      Route route = route(entry, database);

      Integer first = firstByTable.putIfAbsent(route.table(), routes.size());
      if (first != null && !routes.get(first).options().equals(route.options())) {
        throw entry.error(
            "to %s has other options than the one on line %d. Routes into one table must agree."
                .formatted(route.table(), entries.get(first).line()));
      }
      routes.add(route);
    }
    return List.copyOf(routes);
  }

  private static Route route(Section entry, String database) {
    NamePattern source = entry.require("source-table", "app_db.orders").fullNamePattern();
    TableName table = table(entry.require("sink-table", "ods.orders"), database);
    Optional<Value> symbol = entry.find("replace-symbol");
    if (symbol.isPresent() && !table.table().contains(symbol.get().text())) {
      throw symbol
          .get()
          .error("does not occur in the table's name. Use it as in 'sink-table: ods.<>'.");
    }
    return new Route(source, table, symbol.map(Value::text).orElse(null), options(entry));
  }

  private static TableName table(Value value, String database) {
    String name = value.text();
    int dot = name.indexOf('.');
    if (dot == 0 || dot == name.length() - 1) {
      throw value.expected("database.table, or a table's name alone");
    }
    if (name.endsWith(TableName.STORAGE_SUFFIX)) {
      throw value.error(
          "may not end in "
              + TableName.STORAGE_SUFFIX
              + ", which marks the table behind each view. Choose another name.");
    }
    return new TableName(dot < 0 ? database : name.substring(0, dot), name.substring(dot + 1));
  }

  private static Route.Options options(Section entry) {
    return new Route.Options(
        entry.find("mode").map(RouteReader::isHistory).orElse(false),
        entry.find("deletes").map(v -> v.choice("apply", "ignore").equals("ignore")).orElse(false),
        entry.find("order-by").map(RouteReader::orderBy).orElse(List.of()),
        entry.find("partition-by").map(Value::text).orElse(null),
        entry.find("ttl").map(Value::text).orElse(null),
        entry.find("columns").map(RouteReader::columns).orElse(Map.of()));
  }

  private static List<String> orderBy(Value value) {
    List<String> terms = value.list(RouteReader::splitTuple);
    if (terms.stream().anyMatch(term -> term.contains("(") != term.contains(")"))) {
      throw value.error(
          "has an unclosed bracket. Inside [ ], quote an expression that holds a comma.");
    }
    return terms;
  }

  /** Takes {@code (a, b)}, as DDL writes it, for {@code a, b}. */
  private static List<String> splitTuple(String text) {
    List<String> terms = splitTerms(text);
    if (terms.size() == 1 && text.startsWith("(") && text.endsWith(")")) {
      List<String> inner = splitTerms(text.substring(1, text.length() - 1));
      return inner.size() > 1 || text.lastIndexOf('(') == 0 ? inner : terms;
    }
    return terms;
  }

  private static List<String> splitTerms(String text) {
    return Sql.split(text).stream().filter(term -> !term.isEmpty()).toList();
  }

  private static Map<String, Route.Column> columns(Value value) {
    Map<String, Route.Column> columns = new LinkedHashMap<>();
    columnSections(value)
        .forEach(
            (name, column) -> {
              String from = column.find("from").map(Value::text).orElse(null);
              String type = column.find("type").map(Value::text).orElse(null);
              if (from == null && type == null) {
                throw column.error("needs from or type, as in {from: c_d} or {type: Date}.");
              }
              columns.put(name, new Route.Column(from, type));
            });
    return Collections.unmodifiableMap(columns);
  }

  private static Map<String, Section> columnSections(Value columns) {
    Map<String, Section> sections = new LinkedHashMap<>();
    columns
        .entries()
        .forEach(
            (name, column) -> {
              if (column.entries().keySet().stream().anyMatch(key -> key.endsWith(")"))) {
                throw column.error(
                    "has a type with a comma. Quote it: {type: \"Decimal(18, 2)\"}.");
              }
              sections.put(name, new Section(column, Keys.COLUMN));
            });
    return sections;
  }
}
