package io.millrace.capture.check;

import static io.millrace.capture.check.MongoChecks.MONGODB;
import static java.util.concurrent.TimeUnit.SECONDS;

import com.mongodb.MongoClientSettings;
import com.mongodb.MongoException;
import com.mongodb.ServerAddress;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import com.mongodb.connection.ClusterConnectionMode;
import com.mongodb.connection.ClusterDescription;
import com.mongodb.connection.ClusterSettings;
import com.mongodb.connection.ServerDescription;
import io.millrace.runtime.check.Finding;
import io.millrace.runtime.retry.Failures;
import java.net.InetSocketAddress;
import java.security.GeneralSecurityException;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import javax.net.ssl.SSLHandshakeException;
import org.bson.Document;
import org.jspecify.annotations.Nullable;

/** Explains why there is no primary to talk to, which the driver reports only as a time-out. */
final class TopologyChecks {
  private static final int PROBE_SECONDS = 2;

  private TopologyChecks() {}

  static Finding whyNoPrimary(MongoClientSettings settings, ClusterDescription seen, String hosts) {
    ClusterSettings cluster = settings.getClusterSettings();
    // The driver forgets a seed that is of the wrong kind, or that goes by another name.
    List<ServerAddress> seeds =
        cluster.getSrvHost() == null
            ? cluster.getHosts()
            : seen.getServerDescriptions().stream().map(ServerDescription::getAddress).toList();
    for (ServerAddress seed : seeds) {
      Optional<Document> hello = hasFailed(seen, seed) ? Optional.empty() : ask(settings, seed);
      if (hello.isPresent()) {
        return explain(seed.toString(), hello.get(), cluster.getRequiredReplicaSetName());
      }
    }
    return silence(seen, hosts);
  }

  /** For a server that answers, but is neither a router nor a replica set's primary. */
  static Finding whyNotAPrimary(String host, Document hello) {
    if (hello.getBoolean("isreplicaset", false) && !hello.containsKey("setName")) {
      return Finding.unreachable(
          MONGODB,
          host + " has no replica set configuration yet.",
          "If the set is new, run rs.initiate().");
    }
    if (!hello.containsKey("setName")) {
      return Finding.failed(
          MONGODB,
          host + " is a standalone server, and change streams need a replica set.",
          "Start it with --replSet rs0, then run rs.initiate().");
    }
    String set = hello.getString("setName");
    return hello.containsKey("primary")
        ? Finding.unreachable(
            MONGODB,
            "%s is not the primary of %s, and the connection goes to it alone."
                .formatted(host, set),
            "List the members and add replicaSet=%s, without directConnection.".formatted(set))
        : Finding.unreachable(
            MONGODB,
            "The replica set %s at %s has no primary.".formatted(set, host),
            "Start a majority of its members; rs.status() shows which are down.");
  }

  private static Finding explain(String seed, Document hello, @Nullable String wantedSet) {
    if ("isdbgrid".equals(hello.getString("msg"))) {
      return wantedSet == null
          ? Finding.unreachable(MONGODB, seed + " was slow to answer.", "Try again.")
          : Finding.failed(
              MONGODB,
              seed + " is a mongos, not a member of a replica set.",
              "Remove replicaSet from the connection settings.");
    }
    String set = hello.getString("setName");
    if (set != null && wantedSet != null && !set.equals(wantedSet)) {
      return Finding.failed(
          MONGODB,
          "%s is in the replica set %s, not %s.".formatted(seed, set, wantedSet),
          "Write replicaSet=%s in the connection settings.".formatted(set));
    }
    String primary = hello.getString("primary");
    if (set == null || primary == null) {
      return whyNotAPrimary(seed, hello);
    }
    ServerAddress advertised = new ServerAddress(primary);
    String problem = "%s answers, but advertises its primary as %s, ".formatted(seed, primary);
    String fix =
        "Make that name reach the server from here (DNS or /etc/hosts), or give the members"
            + " reachable names with rs.reconfig(). For a set of one member, it is enough to put"
            + " directConnection=true in place of replicaSet.";
    return new InetSocketAddress(advertised.getHost(), advertised.getPort()).isUnresolved()
        ? Finding.failed(MONGODB, problem + "which this machine cannot resolve.", fix)
        : Finding.unreachable(MONGODB, problem + "which does not answer.", fix);
  }

  private static Finding silence(ClusterDescription seen, String hosts) {
    Throwable cause =
        seen.getServerDescriptions().stream()
            .map(ServerDescription::getException)
            .filter(Objects::nonNull)
            .findFirst()
            .orElse(seen.getSrvResolutionException());
    for (; cause != null; cause = cause.getCause()) {
      if (cause instanceof SSLHandshakeException
          && cause.getCause() instanceof GeneralSecurityException) {
        return Finding.failed(
            MONGODB,
            "The certificate of %s is not accepted: %s.".formatted(hosts, Failures.describe(cause)),
            "Connect by a name that the certificate has, and start Java with"
                + " -Djavax.net.ssl.trustStore=FILE, a trust store that holds its authority.");
      }
      if (cause.getCause() == null) {
        break;
      }
    }
    return Finding.unreachable(
        MONGODB,
        "%s does not answer%s."
            .formatted(hosts, cause == null ? "" : ": " + Failures.describe(cause)),
        "Start MongoDB, or correct source.uri or source.hosts. If it demands TLS, add tls=true.");
  }

  private static boolean hasFailed(ClusterDescription seen, ServerAddress seed) {
    return seen.getServerDescriptions().stream()
        .anyMatch(server -> server.getAddress().equals(seed) && server.getException() != null);
  }

  /** A server's view of itself, which it gives without a login. */
  private static Optional<Document> ask(MongoClientSettings settings, ServerAddress server) {
    MongoClientSettings direct =
        MongoClientSettings.builder()
            .applyToSslSettings(ssl -> ssl.applySettings(settings.getSslSettings()))
            .applyToSocketSettings(
                socket ->
                    socket
                        .connectTimeout(PROBE_SECONDS, SECONDS)
                        .readTimeout(PROBE_SECONDS, SECONDS))
            .applyToClusterSettings(
                cluster ->
                    cluster
                        .hosts(List.of(server))
                        .mode(ClusterConnectionMode.SINGLE)
                        .serverSelectionTimeout(PROBE_SECONDS, SECONDS))
            .build();
    try (MongoClient client = MongoClients.create(direct)) {
      return Optional.of(client.getDatabase("admin").runCommand(new Document("isMaster", 1)));
    } catch (MongoException e) {
      return Optional.empty();
    }
  }
}
