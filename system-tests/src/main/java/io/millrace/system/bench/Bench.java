package io.millrace.system.bench;

import io.millrace.compose.StackException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** The {@code millrace bench} command. */
@Command(
    name = "millrace bench",
    sortOptions = false,
    description = "Measure Millrace against one stock Flink job, on local servers.")
public final class Bench implements Callable<Integer> {
  /** Fewer would be over before the first record read can be told from start-up's own reads. */
  private static final int MIN_DOCUMENTS = 10_000;

  private static final int MAX_DOCUMENTS = 100_000_000;
  private static final int MAX_COLLECTIONS = 10_000;
  private static final int MAX_SECONDS = 3_600;

  @Spec private CommandSpec spec;

  @Option(
      names = "--only",
      split = ",",
      paramLabel = "WORK",
      description = "Of ${COMPLETION-CANDIDATES}. Default: all but the last three.")
  private Set<Work> works = Work.usual();

  @Option(
      names = "--contenders",
      split = ",",
      paramLabel = "NAME",
      description = "Of ${COMPLETION-CANDIDATES}. Default: all but the last.")
  private Set<Contender> contenders = EnumSet.range(Contender.MILLRACE, Contender.DEBEZIUM);

  @Option(
      names = "--documents",
      paramLabel = "N",
      defaultValue = "1000000",
      description = "How many orders. Default: ${DEFAULT-VALUE}")
  private int documents;

  @Option(
      names = "--collections",
      paramLabel = "N",
      defaultValue = "500",
      description = "For the work of that name. Default: ${DEFAULT-VALUE}")
  private int collections;

  @Option(
      names = "--inserts",
      paramLabel = "N",
      description = "A second, among all those collections. Default: one for each.")
  private @Nullable Integer inserts;

  @Option(
      names = "--seconds",
      paramLabel = "N",
      defaultValue = "30",
      description =
          "Of live writes for latency, and before queries; collections takes four times as long. Default: ${DEFAULT-VALUE}")
  private int seconds;

  @Option(
      names = "--dir",
      paramLabel = "DIR",
      description = "Keep the servers' data and the logs here, and reuse the orders next time.")
  private @Nullable Path dir;

  @Option(
      names = "--profile",
      paramLabel = "DIR",
      description = "Write a JFR recording of each of Millrace's JVMs here.")
  private @Nullable Path profile;

  @Option(names = "--chart", paramLabel = "FILE", description = "Write the ratios as an SVG.")
  private @Nullable Path chart;

  @Option(names = "--json", description = "Print the rates as JSON, and the rest as progress.")
  private boolean json;

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      description = "Show this help message and exit.")
  boolean help;

  private Bench() {}

  public static void main(String[] args) {
    System.exit(
        new CommandLine(new Bench())
            .setExpandAtFiles(false)
            .setCaseInsensitiveEnumValuesAllowed(true)
            .execute(args));
  }

  @Override
  public Integer call() throws IOException {
    Plan plan = plan();
    Results results = new Results(System.err::println);
    int status = ExitCode.OK;
    try {
      measure(plan, results);
    } catch (BenchException | StackException e) {
      System.err.println(e.getMessage());
      status = ExitCode.SOFTWARE;
    }
    // What was measured before a failure is still worth having.
    (json ? System.err : System.out).print(results.text());
    if (status == ExitCode.OK && json) {
      System.out.println(results.json());
    }
    if (status == ExitCode.OK && chart != null) {
      Files.createDirectories(chart.toAbsolutePath().resolve("..").normalize());
      Files.writeString(chart, Chart.of(results.ratios()));
    }
    return status;
  }

  private void measure(Plan plan, Results results) throws IOException {
    Path folder =
        dir != null
            ? dir
            : Files.createTempDirectory(Files.createDirectories(Path.of(".millrace")), "bench-");
    try (Rig rig = new Rig(folder.toAbsolutePath(), Optional.ofNullable(profile))) {
      new Race(rig, plan, results).run();
      if (plan.has(Contender.MILLRACE)) {
        if (plan.has(Work.LATENCY)) {
          new Latency(rig, plan.writing(), results).run();
        }
        if (plan.has(Work.QUERIES)) {
          new Queries(rig, plan, results).run();
        }
        if (plan.has(Work.SHAPES)) {
          new Shapes(rig, plan.documents(), results).run();
        }
        if (plan.has(Work.COLLECTIONS)) {
          new Trickle(
                  rig,
                  plan.collections(),
                  inserts == null ? plan.collections() : inserts,
                  plan.writing().multipliedBy(4),
                  results)
              .run();
        }
        if (plan.has(Work.SCALE)) {
          new Scale(rig, plan.documents(), results).run();
        }
      }
    }
    if (dir == null) {
      delete(folder);
    }
  }

  private Plan plan() {
    requireBetween("--documents", documents, MIN_DOCUMENTS, MAX_DOCUMENTS);
    requireBetween("--collections", collections, 1, MAX_COLLECTIONS);
    requireBetween("--inserts", inserts == null ? 1 : inserts, 1, MAX_COLLECTIONS);
    requireBetween("--seconds", seconds, 1, MAX_SECONDS);
    Plan plan = new Plan(works, contenders, documents, collections, Duration.ofSeconds(seconds));
    boolean hasRatio =
        plan.has(Contender.MILLRACE)
            && plan.has(Contender.BASELINE)
            && Work.compared().stream().anyMatch(plan::has);
    if (chart != null && !hasRatio) {
      throw new ParameterException(
          spec.commandLine(),
          "--chart needs millrace and baseline, and one of the works " + Work.compared());
    }
    return plan;
  }

  private void requireBetween(String option, int value, int min, int max) {
    if (value < min || value > max) {
      throw new ParameterException(
          spec.commandLine(), "%s must be from %d to %d".formatted(option, min, max));
    }
  }

  private static void delete(Path folder) throws IOException {
    try (Stream<Path> paths = Files.walk(folder)) {
      for (Path path : paths.sorted(Comparator.reverseOrder()).toList()) {
        Files.delete(path);
      }
    }
  }
}
