package io.millrace.capture.mongo;

import com.mongodb.client.MongoClient;
import io.millrace.schemas.Namespace;
import io.millrace.schemas.pipeline.NamePattern;
import io.millrace.schemas.pipeline.Selection;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.regex.Pattern;
import org.bson.BsonBoolean;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.jspecify.annotations.Nullable;

/** What MongoDB holds, as far as the pipeline's user may see. */
public final class Catalog {
  private static final Pattern DATABASE_NAME = Pattern.compile("[^\\x00/\\\\ \".$]{1,63}");
  private static final BsonDocument NONE = new BsonDocument();

  /** Only a collection has a change stream. */
  public enum Sort {
    COLLECTION,
    VIEW,
    TIME_SERIES
  }

  /**
   * One name in a database.
   *
   * @param uuid stays the same through a rename within the database; absent for a view
   * @param images whether MongoDB keeps pre- and post-images
   * @param collated whether strings, {@code _id} among them, compare otherwise than by their bytes
   * @param clustered whether documents are stored by {@code _id}, with no separate index on it
   * @param capped whether old documents are evicted to make room
   */
  public record Entry(
      Namespace namespace,
      Sort sort,
      @Nullable String uuid,
      boolean images,
      boolean collated,
      boolean clustered,
      boolean capped) {}

  private Catalog() {}

  /** Everything that the selection includes, in order of name. */
  public static List<Entry> list(MongoClient client, Selection selection) {
    return databases(client, selection).stream()
        .flatMap(database -> list(client, database).stream())
        .filter(entry -> selection.includes(entry.namespace()))
        .sorted(Comparator.comparing(Entry::namespace))
        .toList();
  }

  public static List<Entry> list(MongoClient client, String database) {
    return read(client, database, NONE);
  }

  public static Optional<Entry> find(MongoClient client, Namespace namespace) {
    BsonDocument named = new BsonDocument("name", new BsonString(namespace.collection()));
    return read(client, namespace.database(), named).stream().findFirst();
  }

  /**
   * The databases to look in. One that the file names is always among them, so that a missing
   * privilege is an error and is never taken for a dropped database.
   */
  public static SortedSet<String> databases(MongoClient client, Selection selection) {
    List<NamePattern> wanted = selection.databases();
    SortedSet<String> names = new TreeSet<>();
    wanted.stream().filter(NamePattern::isLiteral).forEach(name -> names.add(name.toString()));
    if (wanted.isEmpty() || !wanted.stream().allMatch(NamePattern::isLiteral)) {
      client
          .listDatabases(BsonDocument.class)
          .nameOnly(true)
          .authorizedDatabasesOnly(true)
          .forEach(database -> names.add(database.getString("name").getValue()));
    }
    names.removeIf(name -> !selection.includesDatabase(name) || !isDatabaseName(name));
    return names;
  }

  /** Whether MongoDB could have a database of this name. */
  public static boolean isDatabaseName(String name) {
    return DATABASE_NAME.matcher(name).matches();
  }

  private static List<Entry> read(MongoClient client, String database, BsonDocument filter) {
    return client
        .getDatabase(database)
        .listCollections(BsonDocument.class)
        .filter(filter)
        .map(description -> entry(database, description))
        .into(new ArrayList<>());
  }

  private static Entry entry(String database, BsonDocument description) {
    BsonDocument options = description.getDocument("options", NONE);
    BsonDocument info = description.getDocument("info", NONE);
    Sort sort =
        options.containsKey("timeseries")
            ? Sort.TIME_SERIES
            : options.containsKey("viewOn") ? Sort.VIEW : Sort.COLLECTION;
    return new Entry(
        new Namespace(database, description.getString("name").getValue()),
        sort,
        info.isBinary("uuid") ? info.getBinary("uuid").asUuid().toString() : null,
        options
            .getDocument("changeStreamPreAndPostImages", NONE)
            .getBoolean("enabled", BsonBoolean.FALSE)
            .getValue(),
        options.containsKey("collation"),
        options.containsKey("clusteredIndex"),
        !options.get("capped", BsonBoolean.FALSE).equals(BsonBoolean.FALSE));
  }
}
