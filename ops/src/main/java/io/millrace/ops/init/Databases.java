package io.millrace.ops.init;

import com.mongodb.ConnectionString;
import com.mongodb.MongoClientSettings;
import com.mongodb.MongoCommandException;
import com.mongodb.MongoException;
import com.mongodb.MongoSecurityException;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import io.millrace.capture.mongo.MongoCatalog;
import io.millrace.runtime.config.Selection;
import io.millrace.schemas.MillraceException;
import java.util.List;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;

/** What a MongoDB has to capture. */
public final class Databases {
  private static final int CONNECT_SECONDS = 10;
  private static final Selection EVERYTHING = new Selection(List.of(), List.of());

  private Databases() {}

  /**
   * The collections of each database.
   *
   * @param wanted empty for the database that the URI names, or else all. They need not exist yet.
   */
  public static SortedMap<String, List<String>> inference(
      ConnectionString target, List<String> wanted) {
    MongoClientSettings settings =
        MongoClientSettings.builder()
            .applyToClusterSettings(
                c -> c.serverSelectionTimeout(CONNECT_SECONDS, TimeUnit.SECONDS))
            .applyConnectionString(target)
            .build();
    String hosts = String.join(",", target.getHosts());
    try (MongoClient client = MongoClients.create(settings)) {
      SortedMap<String, List<String>> found = new TreeMap<>();
      chosen(client, target, wanted).forEach(name -> found.put(name, collections(client, name)));
      return found;
    } catch (MongoSecurityException e) {
      throw new MillraceException(
          "MongoDB at %s refused the credentials.\nCheck the user and password, and add ?authSource= with the database that the user was created in."
              .formatted(hosts),
          e);
    } catch (MongoCommandException e) {
      throw new MillraceException(
          "MongoDB at %s would not list its collections (%s).\nPut a user with the read role in the URI, or name readable databases with --database."
              .formatted(hosts, e.getErrorCodeName()),
          e);
    } catch (MongoException e) {
      throw new MillraceException(
          "Cannot reach MongoDB at %s.\nCheck the address, and that this machine resolves the host names in the replica set's configuration."
              .formatted(hosts),
          e);
    }
  }

  private static List<String> chosen(
      MongoClient client, ConnectionString target, List<String> wanted) {
    if (!wanted.isEmpty()) {
      return wanted;
    }
    SortedSet<String> visible = MongoCatalog.databases(client, EVERYTHING);
    if (visible.isEmpty()) {
      throw new MillraceException(
          "This user sees no database with data to capture.\nName a future one with --database, or grant the user the read role on one.");
    }
    String named = target.getDatabase();
    return named != null && visible.contains(named) ? List.of(named) : List.copyOf(visible);
  }

  private static List<String> collections(MongoClient client, String database) {
    return MongoCatalog.list(client, database).stream()
        .filter(entry -> entry.isCollection() && EVERYTHING.includes(entry.namespace()))
        .map(entry -> entry.namespace().collection())
        .sorted()
        .toList();
  }
}
