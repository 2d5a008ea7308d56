package io.millrace.load.mend;

import io.millrace.load.Servers;
import io.millrace.load.sink.Feed;
import io.millrace.load.sink.Loader;
import io.millrace.load.table.Table;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.control.Reporter;
import io.millrace.schemas.control.TopicEntry;
import io.millrace.schemas.kafka.KafkaClients;
import io.millrace.schemas.kafka.Offsets;
import io.millrace.schemas.kafka.TopicScan;
import io.millrace.schemas.pipeline.Pipeline;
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
final class Filling implements AutoCloseable {
  private final Servers servers;
  private final Replay.Progress progress;
  private final Loader loader;
  private final Feed.Outlet outlet;
  private final List<Feed> feeds = new ArrayList<>();
  private final Map<String, Map<Integer, Long>> positions = new HashMap<>();
  private long done;

  Filling(Servers servers, Table table, Replay.Progress progress) {
    this.servers = servers;
    this.progress = progress;
    outlet =
        new Feed.Outlet(
            table.destination(), table.storage(), table.token(), 0, new Feed.LastRow(false));

    Reporter.Part part = new Reporter.Part(Pipeline.Side.LOAD, "replay", 0, 1);
    loader =
        new Loader(
            servers,
            new Reporter(servers.control(), servers.patience(), part, Reporter.Metrics.NONE),
            1);
  }

  /** Has later rounds read these topics too. */
  void follow(List<TopicEntry> topics) {
    Set<String> known =
        feeds.stream().map(feed -> feed.topic().logId()).collect(Collectors.toSet());
    topics.stream()
        .filter(topic -> !known.contains(topic.logId()))
        .forEach(topic -> feeds.add(new Feed(topic, List.of(outlet))));
  }

  /** Stores all that the topics have now, and returns how many offsets that was. */
  long round() {
    Map<TopicPartition, Long> ends = servers.patience().call(KafkaClients.SERVER, this::ends);
    long[] left = feeds.stream().mapToLong(feed -> left(feed.topic(), ends)).toArray();
    long before = done;
    for (int i = 0; i < feeds.size(); i++) {
      if (left[i] > 0) {
        read(feeds.get(i), Arrays.stream(left, i + 1, left.length).sum());
      }
    }
    loader.flush();
    return done - before;
  }

  private void read(Feed feed, long inLaterTopics) {
    TopicEntry topic = feed.topic();
    try (TopicScan scan =
        new TopicScan(
            servers.pipeline().kafka(),
            servers.control(),
            servers.patience(),
            topic,
            positionsOf(topic))) {
      long end = done + scan.offsetsLeft();
      while (!scan.isAtEnd()) {
        // A record that is not Millrace's is passed over; the load job sends it to dead letters.
        scan.poll().forEach(record -> loader.write(record, feed));
        progress.advanced(end - scan.offsetsLeft(), end + inLaterTopics);
      }
      done = end;
      positions.put(topic.logId(), scan.positions());
    }
  }

  private Map<TopicPartition, Long> ends() throws ExecutionException, InterruptedException {
    Admin admin = servers.control().admin();
    Map<String, TopicDescription> there =
        KafkaClients.describe(admin, feeds.stream().map(feed -> feed.topic().topic()).toList());
    List<TopicPartition> wanted = new ArrayList<>();
    for (Feed feed : feeds) {
      TopicDescription actual = there.get(feed.topic().topic());
      if (actual == null || !feed.topic().isSameTopic(actual)) {
        throw new MillraceException(
            "The topic %s was deleted. Start capture, which fills it again, and then replay."
                .formatted(feed.topic().topic()));
      }
      wanted.addAll(feed.topic().topicPartitions());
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

  long rows() {
    return loader.storedRows();
  }

  @Override
  public void close() {
    loader.close();
  }
}
