package io.millrace.runtime.kafka;

import io.millrace.runtime.config.KafkaSettings;
import io.millrace.runtime.retry.Retrier;
import java.time.Duration;
import java.util.Collection;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.function.Function;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.common.TopicPartition;

/** The connection to Kafka for all but records. Its calls wait out brokers that are down. */
public final class Brokers implements AutoCloseable {
  /** One attempt at something that needs the admin client. */
  public interface Request<T> {
    T send(Admin admin) throws ExecutionException, InterruptedException;
  }

  private final KafkaSettings settings;
  private final Retrier retrier;
  private final Admin admin;

  public Brokers(KafkaSettings settings, Retrier retrier) {
    this.settings = settings;
    this.retrier = retrier;
    admin = retrier.call(KafkaClients.SERVER, () -> KafkaClients.admin(settings));
  }

  public KafkaSettings settings() {
    return settings;
  }

  /** Repeats a request until it succeeds. */
  public <T> T call(Request<T> request) {
    return retrier.call(KafkaClients.SERVER, () -> request.send(admin));
  }

  public <T> T callOnce(Request<T> request) throws ExecutionException, InterruptedException {
    return request.send(admin);
  }

  /** What is wanted of the settings of each of these topics that exists. */
  public <T> Map<String, T> topicSettings(Collection<String> topics, Function<Config, T> wanted) {
    return call(
        it ->
            TopicAdmin.settings(
                it,
                KafkaClients.describe(it, topics).keySet(),
                (name, config) -> wanted.apply(config)));
  }

  public Set<String> topicNames() {
    return call(it -> it.listTopics().names().get());
  }

  /** The first offset of each of these partitions that exists. */
  public Map<TopicPartition, Long> starts(Collection<TopicPartition> partitions) {
    return call(it -> Offsets.starts(it, Offsets.existing(it, partitions)));
  }

  /** Starts each partition at its offset in {@code from}, or else at the beginning. */
  public TopicScan scan(TopicEntry topic, Map<Integer, Long> from) {
    return new TopicScan(this, topic, from);
  }

  @Override
  public void close() {
    admin.close(Duration.ZERO);
  }
}
