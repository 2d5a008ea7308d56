package io.millrace.capture.mongo;

import com.mongodb.MongoClientSettings;
import com.mongodb.MongoServerException;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import io.millrace.schemas.Namespace;
import io.millrace.schemas.Patience;
import io.millrace.schemas.pipeline.Selection;
import io.millrace.schemas.pipeline.SourceSettings;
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

/** A job's connection to MongoDB, whose calls wait out a server that is down. */
public record Mongo(MongoClient client, MongoClientSettings settings, Patience patience)
    implements AutoCloseable {
  public static final int UNAUTHORIZED = 13;

  /**
   * Refusals that are about the user or the kind of server: Unauthorized, NamespaceNotFound,
   * CommandNotFound, CommandNotSupported, CommandNotSupportedOnView and Atlas's own.
   */
  private static final Set<Integer> NOT_ALLOWED = Set.of(UNAUTHORIZED, 26, 59, 115, 166, 8000);

  /** For calls that may take as long as a collection is large. */
  public static Mongo open(SourceSettings source, Patience patience) {
    return open(source, patience, Duration.ZERO);
  }

  /** Gives up on a silent connection after {@code timeout}, unless the URI has its own. */
  public static Mongo open(SourceSettings source, Patience patience, Duration timeout) {
    return patience.call(
        "MongoDB",
        () -> {
          var settings = MongoConnection.settings(source);
          if (settings.build().getSocketSettings().getReadTimeout(TimeUnit.MILLISECONDS) == 0) {
            settings.applyToSocketSettings(
                socket -> socket.readTimeout((int) timeout.toMillis(), TimeUnit.MILLISECONDS));
          }
          return open(settings.build(), patience);
        });
  }

  private static Mongo open(MongoClientSettings settings, Patience patience) {
    return new Mongo(MongoClients.create(settings), settings, patience);
  }

  /** Another connection, which bears twice as long a silence. */
  public Mongo twiceAsPatient() {
    return bearing(2 * settings.getSocketSettings().getReadTimeout(TimeUnit.MILLISECONDS));
  }

  /** Another connection, which bears a silence of this length, or with 0 of any. */
  Mongo bearing(int millis) {
    return open(
        MongoClientSettings.builder(settings)
            .applyToSocketSettings(socket -> socket.readTimeout(millis, TimeUnit.MILLISECONDS))
            .build(),
        patience);
  }

  public <T> T call(Supplier<T> call) {
    return patience.call(
        "MongoDB",
        () -> {
          try {
            return call.get();
          } catch (MongoServerException e) {
            // The server's own message can quote a document.
            throw new IllegalStateException(
                "error %d (%s)".formatted(e.getCode(), e.getErrorCodeName()));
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
  public List<Catalog.Entry> collections(Selection selection) {
    return call(() -> Catalog.list(client, selection)).stream()
        .filter(Mongo::isCollection)
        .toList();
  }

  /** Every collection that this user may list, whether or not it is selected. */
  public List<Catalog.Entry> visibleCollections() {
    Selection everything = new Selection(List.of(), List.of());
    return askIfAllowed(() -> Catalog.databases(client, everything)).stream()
        .flatMap(Collection::stream)
        .flatMap(database -> askIfAllowed(() -> Catalog.list(client, database)).stream())
        .flatMap(List::stream)
        .filter(entry -> isCollection(entry) && everything.includes(entry.namespace()))
        .toList();
  }

  public Optional<Catalog.Entry> collection(Namespace namespace) {
    return call(() -> Catalog.find(client, namespace)).filter(Mongo::isCollection);
  }

  private static boolean isCollection(Catalog.Entry entry) {
    return entry.sort() == Catalog.Sort.COLLECTION;
  }

  @Override
  public void close() {
    client.close();
  }
}
