package io.millrace.capture.check;

import static java.util.concurrent.TimeUnit.SECONDS;

import com.mongodb.MongoClientSettings;
import com.mongodb.MongoCommandException;
import com.mongodb.MongoCredential;
import com.mongodb.MongoException;
import com.mongodb.MongoSecurityException;
import com.mongodb.MongoSocketException;
import com.mongodb.MongoTimeoutException;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import com.mongodb.connection.ClusterConnectionMode;
import io.millrace.capture.mongo.CollectionInfo;
import io.millrace.capture.mongo.Mongo;
import io.millrace.capture.mongo.MongoCatalog;
import io.millrace.capture.mongo.MongoConnection;
import io.millrace.runtime.check.Finding;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.config.SourceSettings;
import io.millrace.runtime.retry.Failures;
import io.millrace.schemas.MillraceException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.bson.Document;

/** Checks MongoDB from the connection inward, and stops at the first layer that is wrong. */
final class MongoChecks {
  static final String MONGODB = "MongoDB";

  private static final int WIRE_VERSION_4_2 = 8;
  private static final int WIRE_VERSION_5_0 = 13;
  private static final int WIRE_VERSION_6_0 = 17;
  private static final int MAJORITY_READS_OFF = 148;
  private static final int READ_TIMEOUT_SECONDS = 15;

  private final Pipeline pipeline;
  private final SourceSettings source;
  private final MongoClientSettings settings;
  private final List<Finding> findings = new ArrayList<>();

  private MongoChecks(Pipeline pipeline, MongoClientSettings settings) {
    this.pipeline = pipeline;
    this.source = pipeline.source();
    this.settings = settings;
  }

  static List<Finding> run(Pipeline pipeline) {
    try {
      MongoClientSettings settings =
          MongoConnection.settings(pipeline.source())
              // A frozen server accepts a command and never answers.
              .applyToSocketSettings(socket -> socket.readTimeout(READ_TIMEOUT_SECONDS, SECONDS))
              .build();
      return new MongoChecks(pipeline, settings).connectAndCheck();
    } catch (MillraceException e) {
      return List.of(Finding.failed(MONGODB, Failures.describe(e), ""));
    } catch (MongoException e) {
      return List.of(
          Finding.unreachable(
              MONGODB,
              "Cannot look up %s: %s.".formatted(pipeline.source().hosts(), Failures.describe(e)),
              "Check its SRV and TXT records, or list the members under source.hosts."));
    }
  }

  private List<Finding> connectAndCheck() {
    try (MongoClient client = MongoClients.create(settings)) {
      try {
        check(client);
      } catch (MongoTimeoutException e) {
        findings.add(
            TopologyChecks.whyNoPrimary(settings, client.getClusterDescription(), source.hosts()));
      } catch (MongoException e) {
        findings.add(describe(e));
      }
    }
    return findings;
  }

  private void check(MongoClient client) {
    // 4.2 has no hello, and every later version still answers to this name.
    Document hello = admin(client, "isMaster");
    boolean router = "isdbgrid".equals(hello.getString("msg"));
    if (!router && !(hello.containsKey("setName") && hello.getBoolean("ismaster", false))) {
      findings.add(TopologyChecks.whyNotAPrimary(source.hosts(), hello));
      return;
    }
    String version = admin(client, "buildInfo").getString("version");
    int wireVersion = hello.getInteger("maxWireVersion", 0);
    if (wireVersion < WIRE_VERSION_4_2) {
      findings.add(
          Finding.failed(
              MONGODB,
              "%s runs MongoDB %s.".formatted(source.hosts(), version),
              "Upgrade it to 4.2 or later."));
      return;
    }
    String shape = router ? "sharded cluster" : "replica set " + hello.getString("setName");
    findings.add(Finding.ok(MONGODB, "%s, %s at %s".formatted(version, shape, source.hosts())));
    checkFailover(hello);

    List<Finding> privileges = new PrivilegeChecks(client, settings.getCredential()).check(source);
    findings.addAll(privileges);
    if (privileges.stream().anyMatch(finding -> finding.level() == Finding.Level.FAILED)) {
      return;
    }
    List<CollectionInfo> catalog = MongoCatalog.list(client, source.selection());
    findings.addAll(new SelectionChecks(pipeline, catalog).run(client));
    findings.addAll(
        RetentionChecks.images(client, source, catalog, wireVersion >= WIRE_VERSION_6_0));
    if (wireVersion < WIRE_VERSION_5_0) {
      findings.addAll(RetentionChecks.evictions(catalog));
    }
    findings.add(RetentionChecks.oplog(client, router));
  }

  private void checkFailover(Document hello) {
    if (settings.getClusterSettings().getMode() == ClusterConnectionMode.SINGLE
        && hello.getList("hosts", String.class, List.of()).size() > 1) {
      findings.add(
          Finding.warning(
              MONGODB,
              "The connection goes to one member only, so capture cannot follow a failover.",
              "List the members and add replicaSet=%s, without directConnection."
                  .formatted(hello.getString("setName"))));
    }
  }

  private Finding describe(MongoException failure) {
    if (failure instanceof MongoSecurityException
        && !(failure.getCause() instanceof MongoSocketException)) {
      MongoCredential login = Objects.requireNonNull(settings.getCredential());
      return Finding.failed(
          MONGODB,
          "%s refused the credentials of user %s in the auth database %s."
              .formatted(source.hosts(), login.getUserName(), login.getSource()),
          "Correct the user or the password, or name the database that the user was created in:"
              + " add authSource=NAME to source.uri or source.connection.options.");
    }
    if (failure instanceof MongoCommandException command) {
      if (command.getErrorCode() == MAJORITY_READS_OFF) {
        return Finding.failed(
            MONGODB,
            "Majority reads are off, so capture could copy a write that is later rolled back.",
            "Start each member with --enableMajorityReadConcern true.");
      }
      if (command.getErrorCode() == Mongo.UNAUTHORIZED) {
        return new PrivilegeChecks.Grant(settings.getCredential())
            .readOnEveryDatabase("the collections");
      }
    }
    return Finding.unreachable(
        MONGODB,
        "%s does not serve requests: %s.".formatted(source.hosts(), Failures.describe(failure)),
        "See rs.status() and the server's log.");
  }

  private static Document admin(MongoClient client, String command) {
    return client.getDatabase("admin").runCommand(new Document(command, 1));
  }
}
