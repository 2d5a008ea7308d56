package io.millrace.ops.demo;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import io.millrace.compose.Stack;
import io.millrace.ops.console.Launcher;
import io.millrace.runtime.retry.Timer;
import io.millrace.schemas.MillraceException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.apache.flink.util.FileUtils;
import org.jspecify.annotations.Nullable;

/** The whole product on one machine: real servers, the real commands, and a shop that trades. */
public final class Demo {
  private static final int STEPS = 7;
  private static final Duration CATCH_UP_LIMIT = Duration.ofMinutes(3);
  private static final Duration TRADING_ROUND = Duration.ofSeconds(4);
  private static final Duration POLL_INTERVAL = Duration.ofMillis(200);
  private static final Duration STOP_WAIT = Duration.ofSeconds(30);
  private static final String PIPELINE =
      """
      source:
        uri: %s
        database: shop
      kafka:
        bootstrap.servers: %s
        registry.url: %s
      sink:
        jdbc-url: %s
      """;

  private final Path dir;
  private final Path servers;
  private final Path file;
  private final Path console;
  private final Future<?> stop;
  private final Commands commands = new Commands();
  private @Nullable Process pipeline;
  private int consoleLinesShown;
  private int step;

  /** The demo owns {@code dir}, and deletes it after a run that succeeds and is not kept. */
  public Demo(Path dir, Future<?> stop) {
    this.dir = dir;
    this.servers = dir.resolve("servers");
    this.file = dir.resolve("shop.yaml");
    this.console = dir.resolve("console.log");
    this.stop = stop;
  }

  public void run(boolean keep) throws IOException, InterruptedException {
    boolean succeeded = false;
    try {
      announce("Starting MongoDB, Kafka, Apicurio Registry and ClickHouse");
      Stack stack = Stack.up(servers, Demo::say);
      long pid = perform(stack);
      succeeded = true;
      System.out.println("\nClickHouse equals MongoDB, value for value.");
      if (keep) {
        explainWhatIsKept(stack, pid);
      }
    } finally {
      if (!succeeded || !keep) {
        stopEverything();
      }
      if (!succeeded) {
        System.err.println("\nThe demo's servers are stopped. Its logs are in " + dir);
      }
    }
    if (!keep) {
      FileUtils.deleteDirectory(dir.toFile());
      System.out.printf(
          "The servers are stopped and their data is removed.%n%n  Explore it yourself:  %s%n  Sync your own data:   %s%n",
          Launcher.typed("demo", "--keep"), Launcher.typed("init") + " mongodb://HOST:27017");
    }
  }

  /** Returns the process id of the running pipeline. */
  private long perform(Stack stack) throws IOException, InterruptedException {
    try (MongoClient mongo = MongoClients.create(stack.mongodb())) {
      Shop shop = new Shop(mongo.getDatabase(Shop.DATABASE));
      Analyst analyst = new Analyst(stack.clickhouse());

      announce("Filling a shop in MongoDB");
      shop.fill();
      Shop.COLLECTIONS.forEach(
          name -> say("%,7d %s".formatted(shop.totals(name).documents(), name)));

      announce("Starting the pipeline. This is its whole configuration:");
      String jdbcUrl = stack.clickhouse().replace("http://", "jdbc:clickhouse://");
      String text = PIPELINE.formatted(stack.mongodb(), stack.kafka(), stack.registry(), jdbcUrl);
      Files.writeString(file, text);
      System.out.println(text.indent(6));
      pipeline = commands.startInBackground(console, "run", file.toString());
      long pid = pipeline.pid();
      say("Every document is in ClickHouse after " + awaitTables(shop, analyst));

      announce("Trading while the pipeline runs");
      trade(shop);
      say("The shop starts adding a coupon field to its orders. Nobody tells the pipeline.");
      shop.launchCoupons();
      trade(shop);
      say("ClickHouse had the last write after " + awaitTables(shop, analyst));

      announce("Asking ClickHouse");
      analyst.askQuestions();

      announce("Rebuilding a table from Kafka alone, while the pipeline runs");
      commands.run("replay", file.toString(), "shop.orders");

      announce("Comparing every value in ClickHouse with MongoDB");
      commands.run("verify", file.toString());
      return pid;
    }
  }

  private void trade(Shop shop) throws IOException {
    for (Timer round = Timer.start(TRADING_ROUND); !round.isExpired(); ) {
      for (int i = 0; i < 50; i++) {
        shop.trade();
      }
      followPipeline();
    }
    say(shop.tradeSoFar());
  }

  /** Returns how long it took, in words. */
  private String awaitTables(Shop shop, Analyst analyst) throws IOException, InterruptedException {
    Timer limit = Timer.start(CATCH_UP_LIMIT);
    for (String collection : Shop.COLLECTIONS) {
      Shop.Totals totals = shop.totals(collection);
      while (!analyst.sees(collection, totals)) {
        followPipeline();
        if (limit.isExpired()) {
          throw new MillraceException(
              "shop.%s has not caught up in %d minutes."
                  .formatted(collection, CATCH_UP_LIMIT.toMinutes()));
        }
        Thread.sleep(POLL_INTERVAL.toMillis());
      }
    }
    followPipeline();
    return "%.1f s".formatted(limit.elapsed().toMillis() / 1000.0);
  }

  /** Shows the pipeline's new lines, and throws if it has ended. */
  private void followPipeline() throws IOException {
    failIfInterrupted();
    boolean ended = pipeline != null && !pipeline.isAlive();
    String output = new String(Files.readAllBytes(console), UTF_8);
    List<String> whole = output.substring(0, output.lastIndexOf('\n') + 1).lines().toList();
    whole.stream().skip(consoleLinesShown).forEach(line -> say("| " + line));
    consoleLinesShown = whole.size();
    if (ended) {
      throw new MillraceException("The pipeline stopped, for the reason above.");
    }
  }

  private void stopEverything() throws InterruptedException {
    if (pipeline != null) {
      pipeline.destroy();
      if (!pipeline.waitFor(STOP_WAIT.toSeconds(), TimeUnit.SECONDS)) {
        pipeline.destroyForcibly().waitFor();
      }
    }
    Stack.down(servers);
  }

  private void explainWhatIsKept(Stack stack, long pid) {
    System.out.printf(
        """
        The servers and the pipeline are still running.

          Write:  %s
          Query:  curl %s -d 'SELECT count() FROM shop.orders'
          Watch:  %s
          Stop:   kill %s; %s
        """,
        stack.mongodb(),
        stack.clickhouse(),
        Launcher.typed("status", file.toString()),
        pid,
        Launcher.typed("stack", "down", "--dir", servers.toString()));
  }

  private void announce(String title) {
    failIfInterrupted();
    step++;
    System.out.printf("%n[%d/%d] %s%n", step, STEPS, title);
  }

  private void failIfInterrupted() {
    if (stop.isDone()) {
      throw new MillraceException("The demo was interrupted.");
    }
  }

  private static void say(String line) {
    System.out.println("    " + line);
  }
}
