package io.millrace.load.table;

import static java.util.stream.Collectors.toSet;

import io.millrace.load.column.Fitter;
import io.millrace.load.route.Destination;
import io.millrace.runtime.config.Route;
import io.millrace.runtime.sql.Sql;
import io.millrace.runtime.sql.TableName;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A table that rows are inserted into, as the server described it.
 *
 * @param storage the table behind the view, or the user's own table
 * @param id the server's own
 * @param stamp absent from the user's own table
 * @param engine with its arguments, keys and settings
 * @param definition the whole CREATE statement
 */
public record Table(
    Destination destination,
    TableName storage,
    String id,
    @Nullable Stamp stamp,
    List<Column> columns,
    String engine,
    String sortingKey,
    String partitionKey,
    String definition) {
  private static final Pattern TTL = Pattern.compile(" TTL ");
  private static final Pattern SETTINGS = Pattern.compile(" SETTINGS ");

  public boolean isUsersOwn() {
    return stamp == null;
  }

  /**
   * Changes when the table is made again, and so has to be filled again. The user's table is only
   * filled again if rows that it already has would be replaced, and replicas cannot differ in id.
   */
  public String token() {
    if (stamp != null) {
      return stamp.token();
    }
    return Sql.head(engine).equals("ReplacingMergeTree") ? id : "kept";
  }

  /**
   * The options in force: those it was made with, and {@code deletes: ignore} once it has had it.
   */
  public Route.Options options() {
    Route.Options file = destination.options();
    Route.Options made = stamp == null ? file : stamp.options();
    return made.withIgnoreDeletes(
        file.ignoreDeletes() || (made.ignoreDeletes() && !made.history()));
  }

  /** Whether it holds nothing but its topics' live documents, and so may be swept and rebuilt. */
  public boolean isMirror() {
    return !isUsersOwn() && appliesDeletes();
  }

  public boolean appliesDeletes() {
    return !options().history() && !options().ignoreDeletes();
  }

  /** Whether rows with the same sorting key become one. */
  public boolean isReplacing() {
    return Sql.head(engine).endsWith("ReplacingMergeTree");
  }

  /**
   * Whether a replay was filling it, or had just replaced it. A copy that the user has made of a
   * live table has a stamp too, but has been fed and never held.
   */
  public boolean isLeftByAReplay() {
    return stamp != null && (stamp.generations() == null || Ddl.hasBeenPaused(definition));
  }

  /** Whether other servers hold it too, so that one's restart loses nothing. */
  public boolean hasReplicas() {
    return engine.startsWith("Replicated") || engine.startsWith("Shared");
  }

  /** The kinds of id that it has had; nothing if it does not keep count of them. */
  public Optional<Set<IdKind>> ids() {
    return Optional.ofNullable(stamp).map(Stamp::ids);
  }

  /** Whether Millrace chooses a column's type, and so may change it. */
  public boolean infers(Column column) {
    return !isUsersOwn()
        && roleOf(column) == Role.FIELD
        && column.isInsertable()
        && !options().declaresTypeOf(column.name());
  }

  public boolean hasTtl() {
    return ttl().isPresent();
  }

  /** Its TTL clause, without that word. */
  public Optional<String> ttl() {
    return clause(engine.substring(0, Sql.find(engine, SETTINGS)), TTL);
  }

  /** Its columns, indexes, projections and constraints, as the definition has them. */
  List<String> elements() {
    return Sql.arguments(definition.substring(Sql.find(definition, "(")));
  }

  /** What only the user changes: all of its definition but plain columns and Millrace's guards. */
  public List<String> customizations() {
    Set<String> plain = columns.stream().map(Column::sql).collect(toSet());
    return Stream.concat(elements().stream(), Stream.of(engine))
        .filter(it -> !plain.contains(it) && !it.matches("(?s)(`_|INDEX |CONSTRAINT )millrace_.*"))
        .toList();
  }

  List<String> settings() {
    return clause(engine, SETTINGS).map(Sql::split).orElse(List.of());
  }

  private static Optional<String> clause(String sql, Pattern keyword) {
    int at = Sql.find(sql, keyword);
    return at < sql.length()
        ? Optional.of(sql.substring(at + keyword.pattern().length()))
        : Optional.empty();
  }

  /**
   * What the partition key reads and the sorting key lacks. ClickHouse leaves parts out by these
   * values before it applies {@code FINAL}, so a filter on one can show a row that was replaced.
   */
  public List<String> unsortedPartitionColumns() {
    if (!isReplacing() || options().history()) {
      return List.of();
    }
    List<String> sorted = Sql.terms(sortingKey).stream().map(Sql::plain).toList();
    return Ddl.columnsRead(partitionKey, columns).stream()
        .filter(it -> !sorted.contains(Sql.plain(it)))
        .toList();
  }

  /** Newer servers put that off until after {@code FINAL}, but not for a table of this kind. */
  public boolean sortsByPartition() {
    return Sql.terms(sortingKey).containsAll(Sql.terms(partitionKey));
  }

  /** Whether a newer row can mark a document as deleted. */
  public boolean hasMarkers() {
    return !markerColumns().isEmpty() && column(Role.ID).isPresent();
  }

  /** Whether an update can change a row's sorting key, and so leave the old row standing. */
  public boolean hasMovingRows() {
    return hasMarkers()
        && !options().history()
        && columns.stream().anyMatch(column -> column.inKey() && !roleOf(column).isIdentity());
  }

  public Role roleOf(Column column) {
    int marker = markerColumns().indexOf(column.name());
    if (marker >= 0) {
      return marker == 0 ? Role.VERSION : Role.DELETED;
    }
    Route.Column declared = options().columns().get(column.name());
    if (declared == null || declared.from() == null) {
      return Role.ofName(column.name());
    }
    return isUsersOwn() ? Role.ofName(declared.from()) : Role.FIELD;
  }

  /** Who chose a column's type. */
  public Fitter.Origin originOf(Column column) {
    if (isUsersOwn()) {
      return Fitter.Origin.USERS_TABLE;
    }
    return options().columns().containsKey(column.name())
        ? Fitter.Origin.DECLARED
        : Fitter.Origin.INFERRED;
  }

  /** The column that has one of Millrace's own roles. */
  public Optional<Column> column(Role role) {
    return columns.stream()
        .filter(column -> column.isInsertable() && roleOf(column) == role)
        .findFirst();
  }

  /** The engine's version and delete columns, if it has both and the version can hold ours. */
  private List<String> markerColumns() {
    if (!isReplacing()) {
      return List.of();
    }
    List<String> names =
        Sql.arguments(engine).stream().filter(it -> !it.startsWith("'")).map(Sql::unquote).toList();
    boolean usable =
        names.size() == 2
            && (!isUsersOwn()
                || columns.stream()
                    .anyMatch(
                        it -> it.name().equals(names.get(0)) && it.sqlType().equals("UInt64")));
    return usable ? names : List.of();
  }
}
