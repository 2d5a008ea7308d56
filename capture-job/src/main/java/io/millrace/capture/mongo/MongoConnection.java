package io.millrace.capture.mongo;

import static java.util.concurrent.TimeUnit.SECONDS;

import com.mongodb.ConnectionString;
import com.mongodb.MongoClientSettings;
import com.mongodb.ReadConcern;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import io.millrace.runtime.config.SourceSettings;
import io.millrace.runtime.retry.Failures;
import io.millrace.schemas.MillraceException;
import java.util.concurrent.TimeUnit;

/** Opens the source. The URI overrides the time-outs and the name, but never the read concern. */
public final class MongoConnection {
  private static final int TIMEOUT_SECONDS = 5;

  private MongoConnection() {}

  public static MongoClient open(SourceSettings source) {
    return MongoClients.create(settings(source).build());
  }

  /** The settings of {@link #open}, for a caller that has more to add. */
  public static MongoClientSettings.Builder settings(SourceSettings source) {
    return MongoClientSettings.builder()
        .applicationName("millrace")
        .applyToClusterSettings(cluster -> cluster.serverSelectionTimeout(TIMEOUT_SECONDS, SECONDS))
        .applyToSocketSettings(socket -> socket.connectTimeout(TIMEOUT_SECONDS, SECONDS))
        // The server logs out the connections of a user that is dropped, and only new ones log in.
        .applyToConnectionPoolSettings(pool -> pool.maxConnectionLifeTime(1, TimeUnit.MINUTES))
        .applyConnectionString(parse(source))
        // Otherwise a scan could copy a write that a failover then rolls back.
        .readConcern(ReadConcern.MAJORITY);
  }

  private static ConnectionString parse(SourceSettings source) {
    try {
      return new ConnectionString(source.uri().reveal());
    } catch (IllegalArgumentException e) {
      // The driver quotes what it cannot parse, and a mechanism's properties can hold a token.
      String error = Failures.describe(e);
      throw new MillraceException(
          "The MongoDB driver refuses the connection settings: %s. Correct source.uri or source.connection.options."
              .formatted(
                  error.contains("authentication properties")
                      ? "authMechanismProperties is malformed"
                      : error));
    }
  }
}
