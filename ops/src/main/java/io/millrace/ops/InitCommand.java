package io.millrace.ops;

import static java.nio.file.StandardOpenOption.CREATE_NEW;

import com.mongodb.ConnectionString;
import com.mongodb.MongoException;
import io.millrace.capture.mongo.MongoCatalog;
import io.millrace.ops.console.Launcher;
import io.millrace.ops.init.Databases;
import io.millrace.ops.init.FirstFile;
import io.millrace.runtime.config.Selection;
import io.millrace.schemas.MillraceException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;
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
    for (String name : databases) {
      if (!MongoCatalog.isDatabaseName(name)
          || !new Selection(List.of(), List.of()).includesDatabase(name)) {
        throw new ParameterException(
            spec.commandLine(),
            "--database %s is not a database that can be captured.".formatted(name));
      }
    }
    SortedMap<String, List<String>> collections =
        Databases.inference(connectionString(), databases);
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
        (database, names) -> System.out.println(database + ": " + summary(names.size())));
    System.out.printf("Wrote %s. Check the addresses in it, then:%n", file);
    first.variables().forEach(name -> System.out.printf("  export %s=...%n", name));
    System.out.println("  " + Launcher.typed("check", file.toString()));
    System.out.println("  " + Launcher.typed("run", file.toString()));
  }

  private static String summary(int collections) {
    return switch (collections) {
      case 0 -> "no collection yet. If it should have some, check its spelling.";
      case 1 -> "1 collection";
      default -> collections + " collections";
    };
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
}
