package io.millrace.runtime.kafka;

import io.millrace.runtime.retry.Failures;
import io.millrace.runtime.retry.Threads;
import io.millrace.schemas.MillraceException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ExecutionException;
import java.util.function.Predicate;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.AlterConfigsOptions;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.InvalidConfigurationException;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.common.errors.TopicExistsException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Creates topics, replicated as far as the cluster allows. */
public final class TopicAdmin {
  private static final Logger LOG = LoggerFactory.getLogger(TopicAdmin.class);
  private static final int MAX_REPLICAS = 3;

  private TopicAdmin() {}

  public static short replicas(int brokers) {
    return (short) Math.min(MAX_REPLICAS, brokers);
  }

  /**
   * Creates those that are missing, and returns them all. It is safe to repeat.
   *
   * @param ours as for {@link TopicSettings#changes}
   */
  public static Map<String, TopicDescription> ensure(
      Admin admin,
      Collection<String> topics,
      int partitions,
      Map<String, String> config,
      Predicate<String> ours)
      throws ExecutionException, InterruptedException {
    Map<String, TopicDescription> found = KafkaClients.describe(admin, topics);
    List<String> missing = topics.stream().filter(topic -> !found.containsKey(topic)).toList();
    try {
      configure(admin, found.keySet(), config, ours);
      if (!missing.isEmpty()) {
        configure(admin, create(admin, missing, partitions, config), config, topic -> true);
      }
    } catch (ExecutionException e) {
      if (isRefusal(e)) {
        throw new MillraceException(
            "Kafka refuses to set up the topic %s: %s Check kafka.topic.properties, pipeline.name"
                    .formatted(topics.iterator().next(), Failures.describe(e))
                + " and this user's rights.");
      }
      throw e;
    }
    // Brokers learn of a new topic a moment after the controller has made it.
    for (int attempt = 0; found.size() < topics.size(); attempt++) {
      if (attempt == 200) {
        throw new IllegalStateException("a new topic has not reached the brokers");
      }
      Threads.sleep(25);
      found.putAll(KafkaClients.describe(admin, missing));
    }
    return found;
  }

  /** Whether Kafka would refuse the same topic or setting again. */
  public static boolean isRefusal(ExecutionException failure) {
    Throwable cause = failure.getCause();
    return cause instanceof InvalidConfigurationException
        || cause instanceof InvalidTopicException
        || cause instanceof PolicyViolationException
        || cause instanceof AuthorizationException;
  }

  /** Returns the topics that someone else made in the meantime. */
  private static List<String> create(
      Admin admin, List<String> topics, int partitions, Map<String, String> config)
      throws ExecutionException, InterruptedException {
    short replicas = replicas(admin.describeCluster().nodes().get().size());
    List<NewTopic> wanted =
        topics.stream()
            .map(name -> new NewTopic(name, partitions, replicas).configs(config))
            .toList();
    List<String> existing = new ArrayList<>();
    for (var result : admin.createTopics(wanted).values().entrySet()) {
      try {
        result.getValue().get();
      } catch (ExecutionException e) {
        if (!(e.getCause() instanceof TopicExistsException)) {
          throw e;
        }
        existing.add(result.getKey());
      }
    }
    return existing;
  }

  private static void configure(
      Admin admin, Collection<String> topics, Map<String, String> config, Predicate<String> ours)
      throws ExecutionException, InterruptedException {
    for (Map.Entry<String, Config> topic : settings(admin, topics).entrySet()) {
      var changes = TopicSettings.changes(topic.getValue(), config, ours.test(topic.getKey()));
      if (!changes.isEmpty()) {
        alter(admin, topic.getKey(), changes, false);
        LOG.warn("Changed settings of the topic {}: {}", topic.getKey(), changes);
      }
    }
  }

  /** With {@code validateOnly}, it only fails as the change would. */
  public static void alter(
      Admin admin, String topic, List<TopicSettings.Change> changes, boolean validateOnly)
      throws ExecutionException, InterruptedException {
    List<AlterConfigOp> operations =
        changes.stream()
            .map(
                it ->
                    new AlterConfigOp(
                        new ConfigEntry(it.name(), it.to()), AlterConfigOp.OpType.SET))
            .toList();
    admin
        .incrementalAlterConfigs(
            Map.of(resource(topic), operations),
            new AlterConfigsOptions().validateOnly(validateOnly))
        .all()
        .get();
  }

  /** The settings of topics that exist, by name. */
  public static Map<String, Config> settings(Admin admin, Collection<String> topics)
      throws ExecutionException, InterruptedException {
    Map<String, Config> settings = new TreeMap<>();
    admin
        .describeConfigs(topics.stream().map(TopicAdmin::resource).toList())
        .all()
        .get()
        .forEach((topic, config) -> settings.put(topic.name(), config));
    return settings;
  }

  private static ConfigResource resource(String topic) {
    return new ConfigResource(ConfigResource.Type.TOPIC, topic);
  }
}
