package io.millrace.ops.verify;

import io.millrace.load.source.LoadSource;
import io.millrace.ops.status.Stage;
import io.millrace.ops.status.Status;
import io.millrace.schemas.Namespace;
import io.millrace.schemas.Patience;
import io.millrace.schemas.control.ControlTopic;
import io.millrace.schemas.control.Entries;
import io.millrace.schemas.control.Position;
import io.millrace.schemas.control.TopicEntry;
import io.millrace.schemas.kafka.KafkaClients;
import io.millrace.schemas.kafka.Offsets;
import io.millrace.schemas.kafka.TopicScan;
import io.millrace.schemas.pipeline.Pipeline;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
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
  private final Patience patience = Patience.upTo(LIMIT);

  private final Consumer<String> progress;
  private boolean gaveUp;

  CatchUp(Pipeline pipeline, ControlTopic latest, Consumer<String> progress) {
    this.pipeline = pipeline;
    this.latest = latest;
    this.progress = progress;
    committed = ControlTopic.committed(pipeline, patience);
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
    long start = System.currentTimeMillis();
    long limit = LIMIT.plus(pipeline.job().checkpointInterval().multipliedBy(2)).toMillis();
    boolean said = false;
    while (true) {
      Stage stage = stageOf.apply(Status.read(latest));
      if (stage.state() == Stage.State.STOPPED) {
        return Optional.of("the %s job is not running".formatted(job));
      }
      if (done.getAsBoolean()) {
        return Optional.empty();
      }
      long waited = System.currentTimeMillis() - start;
      if (gaveUp || waited > limit) {
        gaveUp = true;
        return Optional.of(
            "the %s job is behind%s"
                .formatted(job, stage.problem() == null ? "" : " (" + stage.problem() + ")"));
      }
      if (!said && waited > QUIET_MILLIS) {
        said = true;
        progress.accept("Waiting for the %s job to catch up".formatted(job));
      }
      Patience.sleep(POLL_MILLIS);
    }
  }

  private final class Captured implements BooleanSupplier {
    private final Namespace collection;
    private final long clusterTime;
    private Optional<Position> last = Optional.empty();
    private long lastSinceMillis;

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
        lastSinceMillis = System.currentTimeMillis();
      }
      // An idle stream stays at the last write's time. So does one that is partway through a
      // transaction's events, but its token moves with each checkpoint.
      long restMillis = pipeline.job().checkpointInterval().multipliedBy(2).toMillis() + 1000;
      return position.isPresent()
          && (position.get().reached() > clusterTime
              || System.currentTimeMillis() - lastSinceMillis > restMillis);
    }

    private Optional<Position> reached(ControlTopic control) {
      return control
          .get(Entries.POSITION, Position.NAME)
          .filter(it -> it.reached() >= clusterTime)
          .filter(it -> !it.resyncs().containsKey(collection.toString()));
    }
  }

  private Map<Integer, Long> ends(TopicEntry topic) {
    return of(topic, () -> Offsets.ends(latest.admin(), topic.topicPartitions()));
  }

  private boolean isLoaded(TopicEntry topic, Map<Integer, Long> ends) {
    Map<Integer, Long> loaded = loaded(topic);
    if (covers(loaded, ends)) {
      return true;
    }
    // The offsets that are left may hold only transaction markers and aborted records.
    try (TopicScan scan = new TopicScan(pipeline.kafka(), latest, patience, topic, loaded)) {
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
    return of(topic, () -> Offsets.ofGroup(latest.admin(), LoadSource.group(pipeline)));
  }

  private Map<Integer, Long> of(TopicEntry topic, Callable<Map<TopicPartition, Long>> offsets) {
    return patience.call(KafkaClients.SERVER, offsets).entrySet().stream()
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
