package io.millrace.system.bench;

import io.millrace.compose.Server;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Times a run from its first record read to its last row visible. Both ends are seen at the
 * servers, so every contender is timed alike. Make it before launching the contender.
 */
final class Stopwatch {
  /**
   * More than start-up's look at the oplog and the catalog, and less than a cursor's first batch.
   */
  private static final long FIRST_RECORDS = 100;

  /** More than the metadata and the control topic, and less than a first fetch. */
  private static final long FIRST_KAFKA_BYTES = 512 * 1024;

  private static final long MIN_POLL_MILLIS = 20;
  private static final long BLIND_POLL_MILLIS = 100;
  private static final long MAX_POLL_MILLIS = 500;

  private final Map<Server, Long> servers;
  private final BooleanSupplier hasRead;
  private final long launched = System.nanoTime();

  private Stopwatch(Map<Server, Long> servers, BooleanSupplier hasRead) {
    this.servers = servers;
    this.hasRead = hasRead;
  }

  /** A sample for inferring the schema starts it, as any other read does. */
  static Stopwatch readingMongo(Rig rig) {
    long before = rig.mongo().recordsRead();
    return new Stopwatch(
        rig.stack().pids(), () -> rig.mongo().recordsRead() - before >= FIRST_RECORDS);
  }

  /** Where the system does not count the bytes that Kafka sends, the launch starts it. */
  static Stopwatch readingKafka(Rig rig) {
    Map<Server, Long> servers = rig.stack().pids();
    long kafka = Objects.requireNonNull(servers.get(Server.KAFKA));
    Supplier<OptionalLong> sent = () -> Usage.procNumber(kafka, "io", "wchar:");
    OptionalLong before = sent.get();
    return new Stopwatch(
        servers,
        () -> before.isEmpty() || sent.get().orElse(0) - before.getAsLong() >= FIRST_KAFKA_BYTES);
  }

  /** Times jobs that go on running, until that many records have arrived. */
  Timing untilArrived(List<Program> jobs, long records, LongSupplier arrived) {
    return time(jobs, records, arrived, () -> jobs.forEach(Program::requireRunning));
  }

  /** Times a command that ends by itself, until its records have arrived, and then awaits it. */
  Timing untilArrived(Program command, long records, LongSupplier arrived) {
    Timing timing =
        time(
            List.of(command),
            records,
            arrived,
            () -> {
              if (command.hasFinished() && arrived.getAsLong() < records) {
                command.requireRunning();
              }
            });
    Pause.until(command.name() + " to end", MIN_POLL_MILLIS, command::hasFinished);
    return timing;
  }

  /** Times a command until it ends. The use of the jobs beside it is measured too. */
  Timing untilExit(Program command, List<Program> jobs, long records) {
    return time(
        Stream.concat(Stream.of(command), jobs.stream()).toList(),
        records,
        () -> command.hasFinished() ? records : 0,
        () -> {
          jobs.forEach(Program::requireRunning);
          if (command.hasFinished() && !hasRead.getAsBoolean()) {
            command.requireRunning();
          }
        });
  }

  private Timing time(List<Program> jobs, long records, LongSupplier arrived, Runnable checkAlive) {
    String name = jobs.get(0).name();
    Pause.until(
        name + " to read",
        MIN_POLL_MILLIS,
        () -> {
          checkAlive.run();
          return hasRead.getAsBoolean();
        });
    long start = System.nanoTime();
    Usage usage = new Usage(jobs, servers);
    long most = 0;
    long lastProgress = start;
    for (long count = arrived.getAsLong(); count < records; count = arrived.getAsLong()) {
      checkAlive.run();
      if (count > most) {
        most = count;
        lastProgress = System.nanoTime();
      }
      Pause.requirePatience(name + " to get past " + most + " records", lastProgress);
      Pause.millis(pollMillis(count, records, Pause.secondsSince(start)));
      usage.sampleJobs();
    }
    return new Timing(
        records, Pause.secondsSince(start), (start - launched) / 1e9, usage.summary());
  }

  /** Rare while the end is far off, and frequent as it nears. */
  private static long pollMillis(long count, long records, double seconds) {
    if (count == 0) {
      return BLIND_POLL_MILLIS;
    }
    // A tenth of the time left: the rate so far is low, since it includes warming up.
    double millis = seconds * 1000 * (records - count) / count / 10;
    return (long) Math.max(MIN_POLL_MILLIS, Math.min(MAX_POLL_MILLIS, millis));
  }
}
