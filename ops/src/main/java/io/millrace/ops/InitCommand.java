package io.millrace.ops;

import static java.nio.file.StandardOpenOption.CREATE_NEW;

import com.mongodb.ConnectionString;
import com.mongodb.MongoClientSettings;
import com.mongodb.MongoCommandException;
import com.mongodb.MongoException;
import com.mongodb.MongoSecurityException;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.Namespace;
import io.millrace.schemas.pipeline.Selection;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import org.bson.Document;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help.Visibility;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
    name = "init",
    description = "Write a first pipeline file from a MongoDB URI.",
    showDefaultValues = true)
final class InitCommand implements Runnable {
  private static final int CONNECT_SECONDS = 10;

  @Spec private CommandSpec spec;

  @Parameters(
      index = "0",
      paramLabel = "URI",
      description = "Such as mongodb://user:password@host:27017")
  private String uri;

  @Parameters(
      index = "1",
      paramLabel = "FILE",
      arity = "0..1",
      defaultValue = "pipeline.yaml",
      description = "The file to write. It must not exist.")
  private Path file;

  @Option(
      names = "--database",
      paramLabel = "NAME",
      split = ",",
      showDefaultValue = Visibility.NEVER,
      description = "The databases to capture. Without it: the URI's, else all.")
  private List<String> databases = new ArrayList<>();

  @Option(
      names = "--kafka",
      paramLabel = "HOST:PORT",
      defaultValue = "127.0.0.1:9092",
      description = "Kafka brokers.")
  private String kafka;

  @Option(
      names = "--registry",
      paramLabel = "URL",
      defaultValue = "http://127.0.0.1:8080",
      description = "Apicurio Registry.")
  private String registry;

  @Option(
      names = "--clickhouse",
      paramLabel = "URL",
      defaultValue = "http://127.0.0.1:8123",
      description = "ClickHouse, by its HTTP or JDBC URL.")
  private String clickhouse;

  @Override
  public void run() {
    if (Files.exists(file)) {
      throw new ParameterException(
          spec.commandLine(), file + " exists, and init never overwrites. Name another FILE.");
    }
    SortedMap<String, List<String>> collections = survey(connectionString());
    FirstFile first = new FirstFile(uri, collections, kafka, registry, clickhouse);
    try {
      Files.writeString(file, first.text(), CREATE_NEW);
    } catch (IOException e) {
      throw new MillraceException(
          "Cannot write %s.\nCheck that its folder exists and that this user may write there."
              .formatted(file),
          e);
    }
    collections.forEach(
        (database, names) ->
            System.out.printf(
                "%s: %d collection%s%n", database, names.size(), names.size() == 1 ? "" : "s"));
    System.out.printf("Wrote %s. Check the addresses in it, then:%n", file);
    first.variables().forEach(name -> System.out.printf("  export %s=...%n", name));
    System.out.printf("  millrace check %s%n  millrace run %s%n", file, file);
  }

  private ConnectionString connectionString() {
    try {
      return new ConnectionString(uri);
    } catch (IllegalArgumentException | MongoException e) {
      // The driver's own message may quote the password.
      throw new ParameterException(
          spec.commandLine(),
          "URI is not a MongoDB connection string, or its SRV record was not found. Put it in"
              + " quotes, and percent-encode any of @ : / ? % in the password.");
    }
  }

  private SortedMap<String, List<String>> survey(ConnectionString target) {
    MongoClientSettings settings =
        MongoClientSettings.builder()
            .applyToClusterSettings(
                c -> c.serverSelectionTimeout(CONNECT_SECONDS, TimeUnit.SECONDS))
            .applyConnectionString(target)
            .build();
    String hosts = String.join(",", target.getHosts());
    try (MongoClient client = MongoClients.create(settings)) {
      SortedMap<String, List<String>> found = new TreeMap<>();
      chosenDatabases(client, target).forEach(name -> found.put(name, collections(client, name)));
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

  private List<String> chosenDatabases(MongoClient client, ConnectionString target) {
    Selection everything = new Selection(List.of(), List.of());
    List<String> visible =
        client.listDatabaseNames().into(new ArrayList<>()).stream()
            .filter(everything::includesDatabase)
            .toList();
    if (visible.isEmpty()) {
      throw new MillraceException(
          "This user sees no database with data to capture.\nCreate a collection, or grant the user the read role on one.");
    }
    for (String name : databases) {
      if (!visible.contains(name)) {
        throw new MillraceException(
            "This user sees no database %s.\nChoose from: %s"
                .formatted(name, String.join(", ", visible)));
      }
    }
    if (!databases.isEmpty()) {
      return databases;
    }
    String named = target.getDatabase();
    return named != null && visible.contains(named) ? List.of(named) : visible;
  }

  /** Views and time-series collections have no change stream, and are left out. */
  private static List<String> collections(MongoClient client, String database) {
    Selection everything = new Selection(List.of(), List.of());
    return client
        .getDatabase(database)
        .listCollections()
        .filter(new Document("type", "collection"))
        .map(info -> info.getString("name"))
        .into(new ArrayList<>())
        .stream()
        .filter(name -> everything.includes(new Namespace(database, name)))
        .sorted()
        .toList();
  }
}
