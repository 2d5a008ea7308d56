package io.millrace.load.table;

import static java.util.stream.Collectors.joining;

import io.millrace.runtime.sql.Sql;
import io.millrace.runtime.sql.TableName;
import io.millrace.schemas.names.Names;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * The SQL that lets a view do without {@code FINAL}. Each row has a state, which is only a record
 * of comparisons that have been made: no row is removed, and {@code FINAL} still gives the same
 * rows.
 *
 * <p>A row arrives unsettled. Load later marks the rows that have lost to a newer one as replaced,
 * and settles a row once it has no rival. So a document has at most one settled row, and a query
 * has to compare only the few documents that have an unsettled one. Each mark is right by itself,
 * in any order, so it does not matter when load or a mutation stops.
 *
 * <p>The view reads the table several times, and is right only if those reads share one snapshot.
 * ClickHouse does not promise that for every query, which is why this is not the default.
 */
public record DeletionVector(TableName storage) {

  public static final String SHARED_SNAPSHOT = "enable_shared_storage_snapshot_in_query";

  /** 128 bits of a document's identity, so that no query has to read its id. */
  static final String HASH = Names.GUARD_PREFIX + "hash";

  static final String STATE = Names.GUARD_PREFIX + "state";

  private static final int SETTLED = 0;
  static final int REPLACED = 1;

  /** Changed too recently for a later change of its document to have been settled. */
  private static final int FRESH = 2;

  /** Perhaps older than a settled row, as when it is loaded again. Queries look that row up. */
  private static final int LATE = 3;

  private static final int FRESH_SECONDS = 5;

  /** What is left beyond {@link #FRESH_SECONDS} is for an insert to commit in. */
  private static final int SETTLE_AFTER_SECONDS = 10;

  /** The latest time of change at which a row is still {@link #LATE}. */
  static final String LATE_NOW = "now64(3) - toIntervalSecond(%d)".formatted(FRESH_SECONDS + 1);

  private static final String HASH_OF_ID =
      "reinterpretAsUInt128(sipHash128(_id, _id_type, _source))";
  private static final String PART_START = "_part_starting_offset";
  private static final String POSITION = PART_START + " + _part_offset";

  /** Only a query that a client has sent has a start time, and only such a one shares snapshots. */
  private static final String GUARD =
      "SELECT throwIf(NOT getSetting('%1$s') OR toUInt32(initialQueryStartTime()) = 0, 'This view uses a deletion vector, which needs %1$s and does not work in a refreshable materialized view. Read its __rows table with FINAL, or set sink.deletion-vectors: never.')"
          .formatted(SHARED_SNAPSHOT);

  /**
   * The engine's own order. A moved row's marker may share a version with the row that moved it.
   */
  private static final String RANK =
      "row_number() OVER (PARTITION BY %s ORDER BY _version DESC, _deleted, position DESC)"
          .formatted(HASH);

  /** What one comparison has found in one part, by the rows' offsets in it. */
  public record Rivals(String part, List<Long> losers, List<Long> winners) {}

  /** The documents whose hash leaves this remainder, so that a comparison fits in memory. */
  public record Slice(int index, int count) {
    String sql() {
      return count == 1 ? "1" : "toUInt32(%s) %% %d = %d".formatted(HASH, count, index);
    }
  }

  /** A row that expires could take with it the proof that an older one is replaced. */
  public static boolean suits(Table table) {
    return table.ids().isPresent()
        && !table.options().history()
        && !table.hasTtl()
        && !table.hasReplicas()
        && !isShadowed(table.columns());
  }

  /** Whether a field has the name of a column of ClickHouse's own that is needed. */
  static boolean isShadowed(List<Column> columns) {
    return columns.stream().anyMatch(it -> it.name().equals(PART_START));
  }

  public static boolean hasColumns(Table table) {
    return table.definition().contains(Sql.name(STATE) + " UInt8 DEFAULT ");
  }

  /**
   * The change that adds them. They take next to no room until the hash is {@linkplain #storeHash
   * stored}.
   */
  static String addColumns() {
    return "ADD COLUMN %s UInt128 ALIAS %s, ADD COLUMN %s UInt8 DEFAULT if(_changed_at > nowInBlock() - %d, %d, %d), ADD INDEX millrace_state %3$s TYPE minmax GRANULARITY 8"
        .formatted(HASH, HASH_OF_ID, STATE, FRESH_SECONDS, FRESH, LATE);
  }

  /** What follows a view's list of columns. A winner hides the settled row by its hash. */
  String liveRows() {
    return sql(
        """
        FROM {table} WHERE {state} != {replaced} AND _deleted = 0
          AND if({state} = {settled}, {hash}, toUInt128({position})) NOT IN (
            SELECT if({rank} > 1 OR {state} = {settled}, toUInt128(position), {hash}) FROM (
              SELECT {compared} FROM {table} WHERE {state} >= {fresh}
              UNION ALL
              SELECT {compared} FROM {table} WHERE {state} = {settled} AND ({key}, _id) IN (
                SELECT {key}, _id FROM {table} WHERE {state} = {late})))
          AND ({guard}) = 0""");
  }

  /** Whether what follows a view's table, as the server prints it, is from {@link #liveRows}. */
  static boolean isFilter(String sql) {
    return Sql.unbracketed(sql).equals(" WHERE () AND () AND () AND ()") && sql.contains(STATE);
  }

  /**
   * Gives {@code unsettled}, and how many of those are {@code late}, or {@code old} enough to
   * settle.
   */
  public String census() {
    return sql(
        "SELECT count() AS unsettled, countIf({state} = {late}) AS late, countIf({old}) AS old FROM {table} WHERE {state} >= {fresh}");
  }

  /**
   * Gives {@code merged}: about how many rows {@code FINAL} merges. Those are each part's from the
   * first that another part overlaps to the last. It reads only the index.
   */
  public String overlap() {
    return """
        SELECT toUInt64(sum(merged_rows)) AS merged FROM (
          SELECT (maxIf(mark_number + 1, parts > 1) - minIf(mark_number, parts > 1)) * avg(rows_in_granule) AS merged_rows FROM (
            SELECT part_name, mark_number, rows_in_granule, sum((mark_number = 0) - (rows_in_granule = 0)) OVER (
              PARTITION BY splitByChar('_', part_name)[1]
              ORDER BY tuple(* EXCEPT (part_name, mark_number, rows_in_granule)), mark_number
              ROWS UNBOUNDED PRECEDING) AS parts
            FROM mergeTreeIndex(%s, %s))
          GROUP BY part_name)"""
        .formatted(Sql.text(storage.database()), Sql.text(storage.table()));
  }

  /**
   * Gives each {@code part} that has unsettled rows, and the server's time as {@code now}. Ask
   * before {@link #rivals}.
   */
  public String unsettledParts() {
    return sql(
        "SELECT DISTINCT _part AS part, toUnixTimestamp(now()) AS now FROM {table} WHERE {state} >= {fresh}");
  }

  /**
   * Gives {@link Rivals} for at most this many documents that have an unsettled row and another.
   */
  public String rivals(Slice slice, int maxDocuments) {
    return sql(
        """
        SELECT _part AS part, groupArrayIf(_part_offset, place > 1) AS losers, groupArrayIf(_part_offset, place = 1) AS winners
        FROM (
          SELECT _part, _part_offset, {position} AS position, {rank} AS place FROM {table}
          WHERE {state} != {replaced} AND {hash} IN (
            SELECT {hash} FROM {table} WHERE {state} != {replaced} AND {hash} IN (
              SELECT {hash} FROM {table} WHERE {state} >= {fresh} AND {slice})
            GROUP BY {hash} HAVING count() > 1 LIMIT {limit}))
        GROUP BY part"""
            .replace("{slice}", slice.sql())
            .replace("{limit}", Integer.toString(maxDocuments)));
  }

  /**
   * The change that marks the losers, and settles the rows of these parts that had no rival. A part
   * that has been merged since has another name, and is left for the next time. It has no
   * sub-query, on which ClickHouse 26.7's mutations were seen to hang.
   */
  public String mark(List<Rivals> found, Slice slice, List<String> comparedParts, long nowSeconds) {
    String lost = among(found, Rivals::losers);
    String alone =
        comparedParts.isEmpty()
            ? "0"
            : "%s >= %d AND _changed_at < toDateTime(%d) AND _part IN (%s) AND %s AND NOT %s"
                .formatted(
                    STATE,
                    FRESH,
                    nowSeconds - SETTLE_AFTER_SECONDS,
                    Sql.texts(comparedParts),
                    slice.sql(),
                    among(found, Rivals::winners));
    return "UPDATE %1$s = if(%2$s, %3$d, %4$d) WHERE %2$s OR (%5$s)"
        .formatted(STATE, lost, REPLACED, SETTLED, alone);
  }

  private static String among(List<Rivals> found, Function<Rivals, List<Long>> offsets) {
    return found.stream()
        .filter(it -> !offsets.apply(it).isEmpty())
        .map(
            it ->
                " OR (_part = %s AND _part_offset IN %s)"
                    .formatted(Sql.text(it.part()), offsets.apply(it)))
        .collect(joining("", "(0", ")"));
  }

  /** Gives {@code agrees}: whether it shows the rows that {@code FINAL} does. */
  public String audit() {
    String sum = "SELECT count() AS n, sum(cityHash64(%s, _version)) AS digest ".formatted(HASH);
    return "SELECT uniqExact(n, digest) = 1 AS agrees FROM ((%1$s%2$s) UNION ALL (%1$sFROM %3$s FINAL WHERE _deleted = 0))"
        .formatted(sum, liveRows(), Sql.name(storage));
  }

  /** The change that forgets every comparison. */
  public static String forget() {
    return "UPDATE %s = %d WHERE 1".formatted(STATE, LATE);
  }

  /** The change that stores the hash, unless the table has had it. */
  public static Optional<String> storeHash(Table table) {
    return Optional.of(
            "MODIFY COLUMN %1$s UInt128 MATERIALIZED %2$s, MATERIALIZE COLUMN %1$s, MATERIALIZE COLUMN %3$s, MATERIALIZE INDEX millrace_state"
                .formatted(HASH, HASH_OF_ID, STATE))
        .filter(unused -> table.definition().contains(Sql.name(HASH) + " UInt128 ALIAS "));
  }

  /** The table's name goes in last, since it is the user's text. */
  private String sql(String template) {
    return template
        .replace("{compared}", "{hash}, {state}, _version, _deleted, {position} AS position")
        .replace("{old}", "_changed_at < now() - " + SETTLE_AFTER_SECONDS)
        .replace("{guard}", GUARD)
        .replace("{rank}", RANK)
        .replace("{position}", POSITION)
        .replace("{key}", IdColumn.KEY)
        .replace("{hash}", HASH)
        .replace("{state}", STATE)
        .replace("{settled}", Integer.toString(SETTLED))
        .replace("{replaced}", Integer.toString(REPLACED))
        .replace("{fresh}", Integer.toString(FRESH))
        .replace("{late}", Integer.toString(LATE))
        .replace("{table}", Sql.name(storage));
  }
}
