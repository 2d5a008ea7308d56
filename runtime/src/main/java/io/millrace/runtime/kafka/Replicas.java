package io.millrace.runtime.kafka;

import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.retry.UnavailableException;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.AuthorizationException;

/** How many replicas a new topic gets. That must not depend on which brokers are up. */
public final class Replicas {
  private static final int ENOUGH = 3;

  private Replicas() {}

  /**
   * What the file says. Otherwise as many as the brokers give a topic, or their own offsets up to
   * three, and no fewer than the control topic has.
   */
  public static short of(Admin admin, Pipeline pipeline)
      throws ExecutionException, InterruptedException {
    Integer asked = pipeline.kafka().replicas();
    if (asked != null) {
      return asked.shortValue();
    }
    Collection<Node> up = admin.describeCluster().nodes().get();
    Config broker = brokerSettings(admin, up).orElse(new Config(List.of()));
    // Only the control topic, which is made first, counts the brokers: their settings may be
    // hidden.
    long least =
        KafkaClients.describe(admin, List.of(TopicNames.control(pipeline.name()))).values().stream()
            .mapToLong(Replicas::of)
            .findFirst()
            .orElse(Math.min(ENOUGH, up.size()));
    long usual = TopicSettings.number(broker, "default.replication.factor").orElse(1L);
    long offsets = TopicSettings.number(broker, "offsets.topic.replication.factor").orElse(1L);
    return (short) Math.max(least, Math.max(usual, Math.min(ENOUGH, offsets)));
  }

  /** Those of its least replicated partition. */
  public static int of(TopicDescription topic) {
    return topic.partitions().stream().mapToInt(it -> it.replicas().size()).min().orElse(0);
  }

  /** The settings of one of the brokers, if this user may see them. */
  public static Optional<Config> brokerSettings(Admin admin, Collection<Node> brokers)
      throws ExecutionException, InterruptedException {
    Node any =
        brokers.stream().findFirst().orElseThrow(() -> new UnavailableException("no broker is up"));
    try {
      return admin
          .describeConfigs(List.of(new ConfigResource(ConfigResource.Type.BROKER, any.idString())))
          .all()
          .get()
          .values()
          .stream()
          .findFirst();
    } catch (ExecutionException e) {
      if (e.getCause() instanceof AuthorizationException) {
        return Optional.empty();
      }
      throw e;
    }
  }
}
