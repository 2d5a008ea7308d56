package io.millrace.runtime.config;

import io.millrace.schemas.names.Namespace;
import java.io.Serializable;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * The collections that a pipeline captures.
 *
 * @param databases empty for every database
 * @param collections empty for every collection; each matches a collection's own or full name
 */
public record Selection(List<NamePattern> databases, List<NamePattern> collections)
    implements Serializable {
  private static final Set<String> INTERNAL_DATABASES = Set.of("admin", "config", "local");

  private static final Pattern COPY_OF_A_RENAME = Pattern.compile("tmp\\w{5}\\.renameCollection.*");

  /** MongoDB's own collections, and the scratch ones of its commands. */
  private static final Pattern INTERNAL_COLLECTIONS =
      Pattern.compile(
          "system\\..*|tmp\\.agg_out\\..*|tmp\\w{5}\\.convertToCapped.*|" + COPY_OF_A_RENAME);

  /** Every collection that can be captured. */
  public static final Selection ALL = new Selection(List.of(), List.of());

  /** A selection as the control topic has it. */
  public record Stored(List<String> databases, List<String> collections) {
    public Selection selection() {
      return new Selection(
          databases.stream().map(NamePattern::new).toList(),
          collections.stream().map(NamePattern::new).toList());
    }
  }

  public Stored stored() {
    return new Stored(
        databases.stream().map(NamePattern::toString).toList(),
        collections.stream().map(NamePattern::toString).toList());
  }

  /** Whether this is what a rename across databases fills, and then renames to its target. */
  public static boolean isCopyOfARename(Namespace namespace) {
    return COPY_OF_A_RENAME.matcher(namespace.collection()).matches();
  }

  /** The database, if the file gives one name and no pattern. */
  public Optional<String> onlyDatabase() {
    return databases.size() == 1 && databases.get(0).isLiteral()
        ? Optional.of(databases.get(0).toString())
        : Optional.empty();
  }

  public boolean includesDatabase(String database) {
    return !INTERNAL_DATABASES.contains(database)
        && (databases.isEmpty() || databases.stream().anyMatch(name -> name.matches(database)));
  }

  public boolean includes(Namespace namespace) {
    return includesDatabase(namespace.database())
        && !INTERNAL_COLLECTIONS.matcher(namespace.collection()).matches()
        && (collections.isEmpty() || collections.stream().anyMatch(name -> names(name, namespace)));
  }

  /** Whether the file gives this collection's name literally, and not through a pattern. */
  public boolean lists(Namespace namespace) {
    return includes(namespace)
        && collections.stream().anyMatch(name -> name.isLiteral() && names(name, namespace));
  }

  /** Whether an entry of {@code source.collection} names this collection. */
  public static boolean names(NamePattern name, Namespace namespace) {
    return name.matches(namespace.collection()) || name.matches(namespace.toString());
  }
}
