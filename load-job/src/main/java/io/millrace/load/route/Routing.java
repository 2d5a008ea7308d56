package io.millrace.load.route;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.config.Route;
import io.millrace.runtime.sql.TableName;
import io.millrace.schemas.names.Names;
import io.millrace.schemas.names.Namespace;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Says which tables a collection is loaded into. */
public final class Routing {
  /** ClickHouse names a file after each table, and a dropped table's also holds its database. */
  private static final int MAX_DATABASE_BYTES = 128;

  private static final int MAX_NAME_BYTES = 200;
  private static final int DIGEST_LENGTH = 12;

  private final List<Route> routes;
  private final String prefix;

  public Routing(Pipeline pipeline) {
    routes = pipeline.routes();
    prefix = pipeline.sink().tablePrefix();
  }

  /** The table of each route that matches, or else the collection's default one. */
  public List<Destination> of(Namespace collection) {
    Map<TableName, Destination> found = new LinkedHashMap<>();
    for (Route route : routes) {
      if (route.source().matches(collection.toString())) {
        found.computeIfAbsent(tableOf(route, collection), table -> named(table, route.options()));
      }
    }
    return found.isEmpty()
        ? List.of(
            named(
                legal(collection.database(), prefix + collection.collection()),
                Route.Options.DEFAULT))
        : List.copyOf(found.values());
  }

  /** The tables that these collections feed, each with its collections. */
  public Map<Destination, List<Namespace>> byTable(Collection<Namespace> collections) {
    Map<TableName, Destination> byName = new HashMap<>();
    Map<Destination, List<Namespace>> tables = new LinkedHashMap<>();
    for (Namespace collection : collections) {
      for (Destination table : of(collection)) {
        Destination first = byName.computeIfAbsent(table.name(), unused -> table);
        tables.computeIfAbsent(first, unused -> new ArrayList<>()).add(collection);
      }
    }
    return tables;
  }

  /** The tables that the file names in full, whether or not a collection feeds them yet. */
  public List<Destination> listed() {
    return routes.stream()
        .filter(route -> route.replaceSymbol() == null)
        .map(route -> new Destination(route.table(), route.options()))
        .distinct()
        .toList();
  }

  /** A route that names the table in full sets its options for every collection that feeds it. */
  private Destination named(TableName table, Route.Options otherwise) {
    return new Destination(
        table,
        routes.stream()
            .filter(route -> route.table().equals(table))
            .map(Route::options)
            .findFirst()
            .orElse(otherwise));
  }

  private static TableName tableOf(Route route, Namespace collection) {
    String symbol = route.replaceSymbol();
    return symbol == null
        ? route.table()
        : legal(
            route.table().database(),
            route.table().table().replace(symbol, collection.collection()));
  }

  /** Escapes an ending that marks one of our tables, and shortens what a file name cannot hold. */
  private static TableName legal(String database, String table) {
    String shortDatabase = shorten(database, MAX_DATABASE_BYTES);
    return new TableName(
        shortDatabase,
        shorten(
            TableName.escapeSuffix(table),
            MAX_NAME_BYTES - TableName.REBUILD_SUFFIX.length() - fileBytes(shortDatabase)));
  }

  private static String shorten(String name, int maxBytes) {
    if (fileBytes(name) <= maxBytes) {
      return name;
    }
    String head = name;
    while (fileBytes(head) > maxBytes - DIGEST_LENGTH - 1) {
      head = head.substring(0, head.offsetByCodePoints(head.length(), -1));
    }
    return head + "_" + Names.digest(name).substring(0, DIGEST_LENGTH);
  }

  /** In a file's name, any byte but a letter, a digit or an underscore takes three. */
  private static int fileBytes(String name) {
    int length = 0;
    for (byte next : name.getBytes(UTF_8)) {
      length += next == '_' || (next > 0 && Character.isLetterOrDigit(next)) ? 1 : 3;
    }
    return length;
  }
}
