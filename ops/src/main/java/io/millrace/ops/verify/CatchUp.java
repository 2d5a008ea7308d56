package io.millrace.ops.verify;

import io.millrace.ops.status.Stage;
import io.millrace.ops.status.Status;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Entries;
import io.millrace.runtime.control.Position;
import io.millrace.runtime.kafka.Brokers;
import io.millrace.runtime.kafka.Offsets;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.kafka.TopicNames;
import io.millrace.runtime.kafka.TopicScan;
import io.millrace.runtime.retry.Retrier;
import io.millrace.runtime.retry.Threads;
import io.millrace.runtime.retry.Timer;
import io.millrace.schemas.names.Namespace;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;

/** Waits until ClickHouse has every change to a collection up to some cluster time. */
final class CatchUp implements AutoCloseable {
  private static final Duration LIMIT = Duration.ofMinutes(2);
  private static final long POLL_MILLIS = 200;
  private static final long QUIET_MILLIS = 10_000;

  private final Pipeline pipeline;
  private final ControlTopic latest;
  private final ControlTopic committed;

  /** Long enough for the transaction of a killed capture job to expire. */
  private final Consumer<String> progress;

  private boolean gaveUp;

  CatchUp(Pipeline pipeline, ControlTopic latest, Consumer<String> progress) {
    this.pipeline = pipeline;
    this.latest = latest;
    this.progress = progress;
    committed = ControlTopic.committed(pipeline, Retrier.upTo(LIMIT));
  }

  /** Returns why it has not caught up, if it has not. It waits out its limit only once. */
  Optional<String> await(Namespace collection, long clusterTime) {
    Optional<String> capture =
        until("capture", Status::capture, new Captured(collection, clusterTime));
    Optional<String> load =
        latest
            .get(Entries.TOPICS, collection)
            .flatMap(
                topic -> {
                  Map<Integer, Long> ends = ends(topic);
                  return until("load", Status::load, () -> isLoaded(topic, ends));
                });
    return capture.or(() -> load);
  }

  private Optional<String> until(
      String job, Function<Status, Stage> stageOf, BooleanSupplier done) {
    Timer limit = Timer.start(LIMIT.plus(pipeline.job().checkpointInterval().multipliedBy(2)));
    boolean said = false;
    while (true) {
      Stage stage = stageOf.apply(Status.read(latest));
      if (stage.state() == Stage.State.STOPPED) {
        return Optional.of("the %s job is not running".formatted(job));
      }
      if (done.getAsBoolean()) {
        return Optional.empty();
      }

      if (gaveUp || limit.isExpired()) {
        gaveUp = true;
        return Optional.of(
            "the %s job is behind%s"
                .formatted(job, stage.problem() == null ? "" : " (" + stage.problem() + ")"));
      }
      if (!said && limit.elapsed().toMillis() > QUIET_MILLIS) {
        said = true;
        progress.accept("Waiting for the %s job to catch up".formatted(job));
      }
      Threads.sleep(POLL_MILLIS);
    }
  }

  private final class Captured implements BooleanSupplier {
    private final Namespace collection;
    private final long clusterTime;
    private Optional<Position> last = Optional.empty();
    // An idle stream stays at the last write's time. So does one that is partway through a
    // transaction's events, but its count of them moves with each checkpoint.
    private final Timer atRest =
        Timer.start(pipeline.job().checkpointInterval().multipliedBy(2).plusSeconds(1));

    Captured(Namespace collection, long clusterTime) {
      this.collection = collection;
      this.clusterTime = clusterTime;
    }

    @Override
    public boolean getAsBoolean() {
      // The first view cannot be held up by a transaction that a killed job left open.
      Optional<Position> position = reached(latest).flatMap(unused -> reached(committed.refresh()));
      if (!position.equals(last)) {
        last = position;
        atRest.reset();
      }
      return position.isPresent() && (position.get().reached() > clusterTime || atRest.isExpired());
    }

    private Optional<Position> reached(ControlTopic control) {
      return control
          .get(Entries.POSITION, Position.NAME)
          .filter(it -> it.reached() >= clusterTime)
          .filter(it -> !it.resyncs().containsKey(collection.toString()));
    }
  }

  private Map<Integer, Long> ends(TopicEntry topic) {
    return of(topic, admin -> Offsets.ends(admin, topic.topicPartitions()));
  }

  private boolean isLoaded(TopicEntry topic, Map<Integer, Long> ends) {
    Map<Integer, Long> loaded = loaded(topic);
    if (covers(loaded, ends)) {
      return true;
    }
    // The offsets that are left may hold only transaction markers and aborted records.
    try (TopicScan scan = committed.brokers().scan(topic, loaded)) {
      while (!covers(scan.positions(), ends)) {
        for (ConsumerRecord<byte[], byte[]> record : scan.poll()) {
          if (record.offset() < ends.getOrDefault(record.partition(), 0L)) {
            return false;
          }
        }
      }
      return true;
    }
  }

  /** Load commits an offset to its group once the rows before it are in ClickHouse. */
  private Map<Integer, Long> loaded(TopicEntry topic) {
    return of(topic, admin -> Offsets.ofGroup(admin, TopicNames.loadGroup(pipeline.name())));
  }

  private Map<Integer, Long> of(
      TopicEntry topic, Brokers.Request<Map<TopicPartition, Long>> offsets) {
    return committed.brokers().call(offsets).entrySet().stream()
        .filter(it -> it.getKey().topic().equals(topic.topic()))
        .collect(Collectors.toMap(it -> it.getKey().partition(), Map.Entry::getValue));
  }

  private static boolean covers(Map<Integer, Long> offsets, Map<Integer, Long> ends) {
    return ends.entrySet().stream()
        .allMatch(end -> offsets.getOrDefault(end.getKey(), 0L) >= end.getValue());
  }

  @Override
  public void close() {
    committed.close();
  }
}
