package io.millrace.load.repair;

import io.millrace.load.sink.PartitionRoute;
import io.millrace.load.sink.RecordLoader;
import io.millrace.load.sink.TableTarget;
import io.millrace.load.table.Table;
import io.millrace.runtime.kafka.Brokers;
import io.millrace.runtime.kafka.KafkaClients;
import io.millrace.runtime.kafka.Offsets;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.kafka.TopicScan;
import io.millrace.schemas.MillraceException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.TopicPartition;

/** Loads topics into one table, in rounds that each go on from where the last one ended. */
final class Backfill implements AutoCloseable {
  private final Brokers brokers;
  private final Replay.Progress progress;
  private final RecordLoader loader;
  private final Table table;
  private final List<PartitionRoute> routes = new ArrayList<>();
  private final Map<String, Map<Integer, Long>> positions = new HashMap<>();
  private long done;

  /** It closes the loader. */
  Backfill(Brokers brokers, RecordLoader loader, Table table, Replay.Progress progress) {
    this.brokers = brokers;
    this.loader = loader;
    this.progress = progress;
    this.table = table;
  }

  /** Has later rounds read these topics too. */
  void follow(List<TopicEntry> topics) {
    Set<String> known =
        routes.stream().map(route -> route.topic().logId()).collect(Collectors.toSet());
    topics.stream()
        .filter(topic -> !known.contains(topic.logId()))
        .forEach(
            topic ->
                routes.add(
                    new PartitionRoute(
                        topic,
                        List.of(
                            new TableTarget(
                                table.destination(), table.storage(), table.token(), 0, false)))));
  }

  /** Stores all that the topics have now, and returns how many offsets that was. */
  long round() {
    Map<TopicPartition, Long> ends = brokers.call(this::ends);
    long[] left = routes.stream().mapToLong(route -> left(route.topic(), ends)).toArray();
    long before = done;
    for (int i = 0; i < routes.size(); i++) {
      if (left[i] > 0) {
        read(routes.get(i), Arrays.stream(left, i + 1, left.length).sum());
      }
    }
    loader.flush();
    return done - before;
  }

  private void read(PartitionRoute route, long inLaterTopics) {
    TopicEntry topic = route.topic();
    try (TopicScan scan = brokers.scan(topic, positionsOf(topic))) {
      long end = done + scan.offsetsLeft();
      while (!scan.isAtEnd()) {
        // A record that is not Millrace's is passed over; the load job sends it to dead letters.
        scan.poll().forEach(record -> loader.write(record, route, TableTarget.State.FOLLOWING));
        progress.advanced(end - scan.offsetsLeft(), end + inLaterTopics);
      }
      done = end;
      positions.put(topic.logId(), scan.positions());
    }
  }

  private Map<TopicPartition, Long> ends(Admin admin)
      throws ExecutionException, InterruptedException {
    Map<String, TopicDescription> there =
        KafkaClients.describe(admin, routes.stream().map(route -> route.topic().topic()).toList());
    List<TopicPartition> wanted = new ArrayList<>();
    for (PartitionRoute route : routes) {
      TopicDescription actual = there.get(route.topic().topic());
      if (actual == null || !route.topic().isSameTopic(actual)) {
        throw new MillraceException(
            "The topic %s was deleted. Start capture, which fills it again, and then replay."
                .formatted(route.topic().topic()));
      }
      wanted.addAll(route.topic().topicPartitions());
    }
    return Offsets.ends(admin, wanted);
  }

  private long left(TopicEntry topic, Map<TopicPartition, Long> ends) {
    return topic.topicPartitions().stream()
        .mapToLong(
            it ->
                Math.max(
                    0,
                    ends.getOrDefault(it, 0L)
                        - positionsOf(topic).getOrDefault(it.partition(), 0L)))
        .sum();
  }

  private Map<Integer, Long> positionsOf(TopicEntry topic) {
    return positions.getOrDefault(topic.logId(), Map.of());
  }

  /** By log id and partition, the first offset that is not loaded. */
  Map<String, Map<Integer, Long>> positions() {
    return Map.copyOf(positions);
  }

  /** For after a round, if the table has been changed from outside. */
  void forgetTable() {
    loader.forgetTables();
  }

  long rows() {
    return loader.storedRows();
  }

  @Override
  public void close() {
    loader.close();
  }
}
