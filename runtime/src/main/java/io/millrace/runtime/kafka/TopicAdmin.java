package io.millrace.runtime.kafka;

import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.retry.Failures;
import io.millrace.runtime.retry.Threads;
import io.millrace.runtime.retry.UnavailableException;
import io.millrace.schemas.MillraceException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ExecutionException;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.AlterConfigsOptions;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.DescribeTopicsOptions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.InvalidConfigurationException;
import org.apache.kafka.common.errors.InvalidReplicationFactorException;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Creates and configures a pipeline's topics. Each call is one attempt, and is safe to repeat. */
public record TopicAdmin(Admin admin, Pipeline pipeline) {
  private static final Logger LOG = LoggerFactory.getLogger(TopicAdmin.class);

  /** KRaft takes 10,000 records in a request: one for each topic, partition and setting. */
  private static final int RECORDS_PER_REQUEST = 2000;

  private static final int SETTINGS_PER_REQUEST = 500;

  /** The topics that are ready, and why Kafka refuses each of the others. */
  public record Outcome(Map<String, TopicDescription> ready, Map<String, String> refused) {}

  /** Makes a topic of one partition that the job cannot do without. */
  public TopicDescription require(String topic, Map<String, String> config, boolean ours)
      throws ExecutionException, InterruptedException {
    Outcome outcome = ensure(List.of(topic), 1, config, unused -> ours);
    return Optional.ofNullable(outcome.ready.get(topic))
        .orElseThrow(() -> new MillraceException(String.valueOf(outcome.refused.get(topic))));
  }

  /**
   * Creates those that are missing, and changes what has to be changed of the others.
   *
   * @param ours as for {@link TopicSettings#changes}
   */
  public Outcome ensure(
      Collection<String> topics, int partitions, Map<String, String> config, Predicate<String> ours)
      throws ExecutionException, InterruptedException {
    Map<String, TopicDescription> found = new HashMap<>();
    Map<String, String> refused = new HashMap<>();
    var withRights = new DescribeTopicsOptions().includeAuthorizedOperations(true);
    for (var topic : admin.describeTopics(topics, withRights).topicNameValues().entrySet()) {
      try {
        TopicDescription description = topic.getValue().get();
        if (deniesWrites(description)) {
          refused.put(
              topic.getKey(),
              "Kafka does not let this user write to the topic %s. Give it the Write right."
                  .formatted(topic.getKey()));
        } else {
          found.put(topic.getKey(), description);
        }
      } catch (ExecutionException e) {
        if (!(e.getCause() instanceof UnknownTopicOrPartitionException)) {
          refused.put(topic.getKey(), refusal(topic.getKey(), e));
        }
      }
    }
    configure(found.keySet(), config, ours, refused);
    List<String> missing =
        topics.stream()
            .filter(topic -> !found.containsKey(topic) && !refused.containsKey(topic))
            .toList();
    short replicas = missing.isEmpty() ? 0 : Replicas.of(admin, pipeline);
    int step = Math.max(1, RECORDS_PER_REQUEST / (1 + partitions + config.size()));
    for (int from = 0; from < missing.size(); from += step) {
      List<String> some = missing.subList(from, Math.min(missing.size(), from + step));
      List<String> others =
          create(
              some.stream()
                  .map(name -> new NewTopic(name, partitions, replicas).configs(config))
                  .toList(),
              refused);
      found.putAll(awaitBrokers(some.stream().filter(it -> !refused.containsKey(it)).toList()));
      configure(others, config, topic -> true, refused);
    }
    found.keySet().removeAll(refused.keySet());
    return new Outcome(found, refused);
  }

  /** A broker that does not tell of rights lists none, not even the one that has just been used. */
  private static boolean deniesWrites(TopicDescription topic) {
    Set<AclOperation> rights = topic.authorizedOperations();
    return rights != null
        && rights.contains(AclOperation.DESCRIBE)
        && !rights.contains(AclOperation.WRITE);
  }

  /** Brokers learn of a new topic a moment after the controller has made it. */
  private Map<String, TopicDescription> awaitBrokers(List<String> topics)
      throws ExecutionException, InterruptedException {
    for (int attempt = 0; attempt < 200; attempt++) {
      Threads.sleep(25);
      Map<String, TopicDescription> found = KafkaClients.describe(admin, topics);
      if (found.size() == topics.size()) {
        return found;
      }
    }
    throw new UnavailableException("a new topic has not reached the brokers");
  }

  /** Whether Kafka would refuse the same topic or setting again. */
  public static boolean isRefusal(ExecutionException failure) {
    Throwable cause = failure.getCause();
    return cause instanceof InvalidConfigurationException
        || cause instanceof InvalidTopicException
        || cause instanceof InvalidReplicationFactorException
        || cause instanceof PolicyViolationException
        || cause instanceof AuthorizationException;
  }

  /** Returns the topics that someone else made in the meantime. */
  private List<String> create(List<NewTopic> topics, Map<String, String> refused)
      throws ExecutionException, InterruptedException {
    List<String> existing = new ArrayList<>();
    for (var result : admin.createTopics(topics).values().entrySet()) {
      try {
        result.getValue().get();
      } catch (ExecutionException e) {
        if (e.getCause() instanceof TopicExistsException) {
          existing.add(result.getKey());
        } else {
          refused.put(result.getKey(), refusal(result.getKey(), e));
        }
      }
    }
    return existing;
  }

  private void configure(
      Collection<String> topics,
      Map<String, String> config,
      Predicate<String> ours,
      Map<String, String> refused)
      throws ExecutionException, InterruptedException {
    for (var topic :
        settings(admin, topics, (name, it) -> TopicSettings.changes(it, config, ours.test(name)))
            .entrySet()) {
      for (boolean needed : List.of(true, false)) {
        var changes = topic.getValue().stream().filter(it -> it.needed() == needed).toList();
        try {
          if (!changes.isEmpty()) {
            alter(admin, topic.getKey(), changes, false);
            LOG.warn("Changed settings of the topic {}: {}", topic.getKey(), changes);
          }
        } catch (ExecutionException e) {
          String why = refusal(topic.getKey(), e);
          if (needed) {
            refused.put(topic.getKey(), why);
          } else {
            LOG.warn("{}", why);
          }
        }
      }
    }
  }

  /** Words a refusal, and throws any other failure. */
  private static String refusal(String topic, ExecutionException failure)
      throws ExecutionException {
    if (!isRefusal(failure)) {
      throw failure;
    }
    return "Kafka refuses to set up the topic %s: %s Check kafka.topic.properties, kafka.replication.factor, pipeline.name and this user's rights."
        .formatted(topic, Failures.describe(failure));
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

  /**
   * What is wanted of each topic's settings. All that thousands of topics have would fill the heap.
   */
  public static <T> Map<String, T> settings(
      Admin admin, Collection<String> topics, BiFunction<String, Config, T> wanted)
      throws ExecutionException, InterruptedException {
    Map<String, T> settings = new TreeMap<>();
    List<ConfigResource> all = topics.stream().map(TopicAdmin::resource).toList();
    for (int from = 0; from < all.size(); from += SETTINGS_PER_REQUEST) {
      admin
          .describeConfigs(all.subList(from, Math.min(all.size(), from + SETTINGS_PER_REQUEST)))
          .all()
          .get()
          .forEach(
              (topic, config) -> settings.put(topic.name(), wanted.apply(topic.name(), config)));
    }
    return settings;
  }

  private static ConfigResource resource(String topic) {
    return new ConfigResource(ConfigResource.Type.TOPIC, topic);
  }
}
