package io.millrace.capture.check;

import static io.millrace.capture.check.MongoChecks.MONGODB;

import com.mongodb.MongoCommandException;
import com.mongodb.MongoCredential;
import com.mongodb.client.ChangeStreamIterable;
import com.mongodb.client.MongoClient;
import io.millrace.capture.mongo.Mongo;
import io.millrace.capture.mongo.MongoCatalog;
import io.millrace.runtime.check.Finding;
import io.millrace.runtime.config.SourceSettings;
import io.millrace.schemas.Json;
import java.util.ArrayList;
import java.util.List;
import org.bson.Document;
import org.jspecify.annotations.Nullable;

/** Whether the user may list, read and watch what the file selects. */
final class PrivilegeChecks {
  /** All of these are in the built-in role {@code read}. */
  private static final List<String> NEEDED =
      List.of("changeStream", "find", "listCollections", "collStats");

  private final MongoClient client;
  private final Grant grant;

  PrivilegeChecks(MongoClient client, @Nullable MongoCredential login) {
    this.client = client;
    this.grant = new Grant(login);
  }

  /** Words a missing privilege, with the command that grants it. */
  record Grant(@Nullable MongoCredential login) {
    Finding readOnEveryDatabase(String what) {
      return missing("may not read " + what, "readAnyDatabase", "admin");
    }

    Finding missing(String problem, String role, String database) {
      if (login == null) {
        return Finding.failed(
            MONGODB,
            "The server demands a login, and the file gives no credentials.",
            "Set source.username and source.password to a user with the role %s on %s."
                .formatted(role, database));
      }
      return Finding.failed(
          MONGODB,
          "The user %s %s.".formatted(login.getUserName(), problem),
          "Run: db.getSiblingDB(%s).grantRolesToUser(%s, [{role: \"%s\", db: %s}])"
              .formatted(
                  Json.write(login.getSource()),
                  Json.write(String.valueOf(login.getUserName())),
                  role,
                  Json.write(database)));
    }
  }

  List<Finding> check(SourceSettings source) {
    String only =
        source.selection().onlyDatabase().filter(MongoCatalog::isDatabaseName).orElse(null);
    List<Finding> findings = new ArrayList<>();
    if (!mayOpen(client.watch())) {
      if (only == null) {
        return List.of(
            grant.missing(
                "lacks changeStream and find on every database, which a file needs unless"
                    + " source.database is one name",
                "readAnyDatabase",
                "admin"));
      }
      if (!mayOpen(client.getDatabase(only).watch())) {
        return List.of(lacking(only, held()));
      }
    }
    List<Document> held = held();
    // A server with no access control lists no privileges, and allows everything.
    if (!held.isEmpty()) {
      for (String database : MongoCatalog.databases(client, source.selection())) {
        if (!missing(database, held).isEmpty()) {
          findings.add(lacking(database, held));
        }
      }
    }
    return findings.isEmpty()
        ? List.of(Finding.ok(MONGODB, "the user may read and watch the collections"))
        : findings;
  }

  private Finding lacking(String database, List<Document> held) {
    return grant.missing(
        "lacks %s on the database %s"
            .formatted(String.join(", ", missing(database, held)), database),
        "read",
        database);
  }

  private List<Document> held() {
    return client
        .getDatabase("admin")
        .runCommand(new Document("connectionStatus", 1).append("showPrivileges", true))
        .get("authInfo", new Document())
        .getList("authenticatedUserPrivileges", Document.class, List.of());
  }

  private static List<String> missing(String database, List<Document> held) {
    List<String> missing = new ArrayList<>(NEEDED);
    for (Document privilege : held) {
      Document resource = privilege.get("resource", new Document());
      boolean wholeDatabase =
          "".equals(resource.get("collection"))
              && List.of("", database).contains(resource.get("db", ""));
      if (wholeDatabase || resource.containsKey("anyResource")) {
        List<String> actions = privilege.getList("actions", String.class, List.of());
        missing.removeAll(actions.contains("anyAction") ? NEEDED : actions);
      }
    }
    return missing;
  }

  private static boolean mayOpen(ChangeStreamIterable<?> stream) {
    try {
      stream.batchSize(0).cursor().close();
      return true;
    } catch (MongoCommandException e) {
      if (e.getErrorCode() != Mongo.UNAUTHORIZED) {
        throw e;
      }
      return false;
    }
  }
}
