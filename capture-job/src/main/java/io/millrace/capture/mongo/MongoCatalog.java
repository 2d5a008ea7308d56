package io.millrace.capture.mongo;

import com.mongodb.client.MongoClient;
import io.millrace.runtime.config.NamePattern;
import io.millrace.runtime.config.Selection;
import io.millrace.schemas.names.Namespace;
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

/** What MongoDB holds, as far as the pipeline's user may see. */
public final class MongoCatalog {
  private static final Pattern DATABASE_NAME = Pattern.compile("[^\\x00/\\\\ \".$]{1,63}");
  private static final BsonDocument NONE = new BsonDocument();

  private MongoCatalog() {}

  /** Everything that the selection includes, in order of name. */
  public static List<CollectionInfo> list(MongoClient client, Selection selection) {
    return databases(client, selection).stream()
        .flatMap(database -> list(client, database).stream())
        .filter(entry -> selection.includes(entry.namespace()))
        .sorted(Comparator.comparing(CollectionInfo::namespace))
        .toList();
  }

  public static List<CollectionInfo> list(MongoClient client, String database) {
    return read(client, database, NONE);
  }

  public static Optional<CollectionInfo> find(MongoClient client, Namespace namespace) {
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

  private static List<CollectionInfo> read(
      MongoClient client, String database, BsonDocument filter) {
    return client
        .getDatabase(database)
        .listCollections(BsonDocument.class)
        .filter(filter)
        .map(description -> entry(database, description))
        .into(new ArrayList<>());
  }

  private static CollectionInfo entry(String database, BsonDocument description) {
    BsonDocument options = description.getDocument("options", NONE);
    BsonDocument info = description.getDocument("info", NONE);
    CollectionInfo.Type type =
        options.containsKey("timeseries")
            ? CollectionInfo.Type.TIME_SERIES
            : options.containsKey("viewOn")
                ? CollectionInfo.Type.VIEW
                : CollectionInfo.Type.COLLECTION;
    return new CollectionInfo(
        new Namespace(database, description.getString("name").getValue()),
        type,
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
