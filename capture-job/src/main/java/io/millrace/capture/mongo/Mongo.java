package io.millrace.capture.mongo;

import com.mongodb.MongoClientSettings;
import com.mongodb.MongoException;
import com.mongodb.MongoInterruptedException;
import com.mongodb.MongoSecurityException;
import com.mongodb.MongoServerException;
import com.mongodb.MongoTimeoutException;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import io.millrace.runtime.config.Selection;
import io.millrace.runtime.config.SourceSettings;
import io.millrace.runtime.retry.Failures;
import io.millrace.runtime.retry.LoginRefusedException;
import io.millrace.runtime.retry.RestartException;
import io.millrace.runtime.retry.Retrier;
import io.millrace.runtime.retry.UnavailableException;
import io.millrace.schemas.names.Namespace;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.apache.flink.cdc.connectors.mongodb.source.utils.ResumeTokenUtils;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonString;

/** A job's connection to MongoDB, whose calls wait out a server that is down. */
public record Mongo(MongoClient client, MongoClientSettings settings, Retrier retrier)
    implements AutoCloseable {
  public static final int UNAUTHORIZED = 13;

  /**
   * Refusals that are about the user or the kind of server: Unauthorized, NamespaceNotFound,
   * CommandNotFound, CommandNotSupported, CommandNotSupportedOnView and Atlas's own.
   */
  private static final Set<Integer> NOT_ALLOWED = Set.of(UNAUTHORIZED, 26, 59, 115, 166, 8000);

  /** For calls that may take as long as a collection is large. */
  public static Mongo open(SourceSettings source, Retrier retrier) {
    return open(source, retrier, Duration.ZERO);
  }

  /** Gives up on a silent connection after {@code timeout}, unless the URI has its own. */
  public static Mongo open(SourceSettings source, Retrier retrier, Duration timeout) {
    return call(
        retrier,
        () -> {
          var settings = MongoConnection.settings(source);
          if (settings.build().getSocketSettings().getReadTimeout(TimeUnit.MILLISECONDS) == 0) {
            settings.applyToSocketSettings(
                socket -> socket.readTimeout((int) timeout.toMillis(), TimeUnit.MILLISECONDS));
          }
          return open(settings.build(), retrier);
        });
  }

  private static Mongo open(MongoClientSettings settings, Retrier retrier) {
    return new Mongo(MongoClients.create(settings), settings, retrier);
  }

  /** Another connection, whose read time-out is twice as long. */
  public Mongo withDoubleTimeout() {
    return withTimeout(2 * settings.getSocketSettings().getReadTimeout(TimeUnit.MILLISECONDS));
  }

  /** Another connection, with this read time-out, or with 0 none. */
  Mongo withTimeout(int millis) {
    return open(
        MongoClientSettings.builder(settings)
            .applyToSocketSettings(socket -> socket.readTimeout(millis, TimeUnit.MILLISECONDS))
            .build(),
        retrier);
  }

  public <T> T call(Supplier<T> call) {
    return call(
        retrier,
        () -> {
          try {
            return call.get();
          } catch (MongoTimeoutException e) {
            if (disownsThePrimary()) {
              throw new RestartException("MongoDB's elections have gone back, as after a restore.");
            }
            throw e;
          }
        });
  }

  /**
   * The driver never accepts a primary of an earlier term than one that it has seen. A restore can
   * bring one, and only a new client then finds it.
   */
  private boolean disownsThePrimary() {
    try (Mongo fresh = open(settings, retrier)) {
      return fresh.findsThePrimary() && !findsThePrimary();
    }
  }

  private boolean findsThePrimary() {
    try {
      admin("ping");
      return true;
    } catch (MongoTimeoutException e) {
      return false;
    }
  }

  /** The server heals most failures, and the operator a refused login, so all are waited out. */
  private static <T> T call(Retrier retrier, Supplier<T> call) {
    return retrier.call(
        "MongoDB",
        () -> {
          try {
            return call.get();
          } catch (MongoSecurityException e) {
            throw e.getCause() instanceof MongoServerException
                ? new LoginRefusedException(
                    "MongoDB refuses the credentials. Restore the user's password, or restart with the new one.")
                : new UnavailableException(Failures.describe(e));
          } catch (MongoServerException e) {
            // The server's own message can quote a document.
            throw new UnavailableException(
                "error %d (%s)%s"
                    .formatted(
                        e.getCode(),
                        e.getErrorCodeName(),
                        e.getCode() == UNAUTHORIZED
                            ? ". Restore the user and its roles; `millrace check` says which"
                            : ""));
          } catch (MongoInterruptedException e) {
            throw Failures.unchecked(new InterruptedException());
          } catch (MongoException e) {
            throw new UnavailableException(Failures.describe(e));
          }
        });
  }

  /** The primary's answer to a command that needs no privilege. */
  public BsonDocument ask(String command) {
    return call(() -> admin(command));
  }

  /** The answer to a command, unless this user or this kind of server may not run it. */
  public <T> Optional<T> askIfAllowed(Supplier<T> command) {
    return call(
        () -> {
          try {
            return Optional.ofNullable(command.get());
          } catch (MongoServerException e) {
            if (NOT_ALLOWED.contains(e.getCode())) {
              return Optional.empty();
            }
            throw e;
          }
        });
  }

  public BsonDocument admin(String command) {
    return client
        .getDatabase("admin")
        .runCommand(new BsonDocument(command, new BsonInt32(1)), BsonDocument.class);
  }

  /** The cluster time of the latest write. */
  public long now() {
    return call(() -> admin("ping").getTimestamp("operationTime").getValue());
  }

  public static long clusterTimeOf(BsonDocument resumeToken) {
    return ResumeTokenUtils.decodeTimestamp(resumeToken).getValue();
  }

  /** The selected collections that have a change stream. */
  public List<CollectionInfo> collections(Selection selection) {
    return call(() -> MongoCatalog.list(client, selection)).stream()
        .filter(CollectionInfo::isCollection)
        .toList();
  }

  /** Every collection that this user may list, whether or not it is selected. */
  public List<CollectionInfo> visibleCollections() {
    Selection everything = Selection.ALL;
    return askIfAllowed(() -> MongoCatalog.databases(client, everything)).stream()
        .flatMap(Collection::stream)
        .flatMap(database -> askIfAllowed(() -> MongoCatalog.list(client, database)).stream())
        .flatMap(List::stream)
        .filter(entry -> entry.isCollection() && everything.includes(entry.namespace()))
        .toList();
  }

  /** A collection's {@code collStats}, or nothing in them if it has gone. */
  public BsonDocument stats(Namespace namespace) {
    BsonDocument command = new BsonDocument("collStats", new BsonString(namespace.collection()));
    return askIfAllowed(
            () -> client.getDatabase(namespace.database()).runCommand(command, BsonDocument.class))
        .orElseGet(BsonDocument::new);
  }

  public Optional<CollectionInfo> collection(Namespace namespace) {
    return call(() -> MongoCatalog.find(client, namespace)).filter(CollectionInfo::isCollection);
  }

  @Override
  public void close() {
    client.close();
  }
}
