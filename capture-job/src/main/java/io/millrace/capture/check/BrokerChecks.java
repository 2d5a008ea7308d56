package io.millrace.capture.check;

import static io.millrace.runtime.kafka.TopicSettings.number;
import static io.millrace.runtime.kafka.TopicSettings.parse;
import static io.millrace.runtime.kafka.TopicSettings.text;

import io.millrace.capture.topics.TopicProvisioner;
import io.millrace.runtime.check.Finding;
import io.millrace.runtime.check.KafkaChecks;
import io.millrace.runtime.config.KafkaSettings;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.config.Secret;
import io.millrace.runtime.kafka.KafkaClients;
import io.millrace.runtime.kafka.Replicas;
import io.millrace.runtime.kafka.TopicNames;
import io.millrace.runtime.retry.Failures;
import io.millrace.schemas.event.WireFormat;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.CreateTopicsOptions;
import org.apache.kafka.clients.admin.ListTopicsOptions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.InvalidConfigurationException;
import org.apache.kafka.common.errors.InvalidReplicationFactorException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.common.errors.TopicExistsException;

/** Whether the brokers take capture's topics, its largest record and its transactions. */
final class BrokerChecks {

  private static final String TOPIC_LIMIT = "max.message.bytes";

  private final Pipeline pipeline;
  private final KafkaSettings kafka;
  private final Admin admin;
  private final List<Finding> findings = new ArrayList<>();

  private BrokerChecks(Pipeline pipeline, Admin admin) {
    this.pipeline = pipeline;
    this.kafka = pipeline.kafka();
    this.admin = admin;
  }

  static List<Finding> run(Pipeline pipeline) throws InterruptedException {
    Finding brokers = KafkaChecks.brokers(pipeline.kafka());
    if (brokers.level() != Finding.Level.OK) {
      return List.of(brokers);
    }
    Admin admin = KafkaClients.admin(pipeline.kafka());
    try {
      BrokerChecks checks = new BrokerChecks(pipeline, admin);
      checks.findings.add(brokers);
      checks.check();
      return checks.findings;
    } catch (ExecutionException e) {
      return List.of(
          Finding.unreachable(
              KafkaClients.SERVER,
              "%s stopped answering: %s"
                  .formatted(pipeline.kafka().bootstrapServers(), Failures.describe(e)),
              "See the brokers' logs."));
    } finally {
      admin.close(Duration.ZERO);
    }
  }

  private void check() throws ExecutionException, InterruptedException {
    Collection<Node> brokers = admin.describeCluster().nodes().get();
    Set<String> topics = admin.listTopics(new ListTopicsOptions().listInternal(true)).names().get();
    Config broker = settingsOf(brokers);
    int replicas = Replicas.of(admin, pipeline);

    // Once a pipeline has topics, too few brokers is an outage and not a mistake.
    if (!topics.contains(TopicNames.control(pipeline.name()))) {
      checkNewTopic(replicas);
      checkQuorum(broker, replicas);
    }
    findings.addAll(ExistingTopicChecks.run(pipeline, admin, topics, replicas));
    checkSizes(broker);
    if (kafka.delivery() == KafkaSettings.Delivery.EXACTLY_ONCE) {
      checkTransactions(broker, brokers.size(), topics.contains("__transaction_state"));
    }
    if (!topics.contains("__consumer_offsets")
        && number(broker, "offsets.topic.replication.factor").orElse(0L) > brokers.size()) {
      findings.add(
          Finding.warning(
              KafkaClients.SERVER,
              "There are too few brokers for the topic of consumer offsets, so load cannot show"
                  + " how far it has read.",
              "Set offsets.topic.replication.factor=%d on each broker.".formatted(brokers.size())));
    }
    if (text(broker, "log.cleaner.enable").equals(Optional.of("false"))) {
      findings.add(
          Finding.warning(
              KafkaClients.SERVER,
              "Compaction is off, so the topics grow for ever.",
              "Set log.cleaner.enable=true on each broker."));
    }
  }

  private void checkTransactions(Config broker, int brokers, boolean logExists) {
    long wanted =
        Math.max(
            number(broker, "transaction.state.log.replication.factor").orElse(0L),
            number(broker, "transaction.state.log.min.isr").orElse(0L));
    if (!logExists && wanted > brokers) {
      findings.add(
          Finding.failed(
              KafkaClients.SERVER,
              "The transaction log wants %d replicas and there are %d broker(s), so no transaction can start."
                  .formatted(wanted, brokers),
              "Set transaction.state.log.replication.factor=%d and transaction.state.log.min.isr=1 on each broker, and restart it."
                  .formatted(brokers)));
    }
    long timeout = pipeline.job().transactionTimeout().toMillis();
    number(broker, "transaction.max.timeout.ms")
        .filter(limit -> limit < timeout)
        .ifPresent(
            limit ->
                findings.add(
                    Finding.failed(
                        KafkaClients.SERVER,
                        "The brokers allow transactions of %d ms, and capture asks for %d."
                            .formatted(limit, timeout),
                        "Set transaction.max.timeout.ms=900000, Kafka's default, on each broker,"
                            + " and restart it.")));
  }

  private void checkQuorum(Config broker, int replicas) {
    String key = "min.insync.replicas";
    long quorum = parse(kafka.topicProperties().get(key)).or(() -> number(broker, key)).orElse(1L);
    if (quorum > replicas) {
      findings.add(
          Finding.failed(
              KafkaClients.SERVER,
              "%s is %d, but a new topic would have %d replica(s)."
                  .formatted(key, quorum, replicas),
              "Raise kafka.replication.factor, or lower it on the brokers and in kafka.topic.properties."));
    }
  }

  private void checkSizes(Config broker) {
    checkSize("the brokers' socket.request.max.bytes", number(broker, "socket.request.max.bytes"));
    checkSize(
        TOPIC_LIMIT + " in kafka.topic.properties",
        parse(kafka.topicProperties().get(TOPIC_LIMIT)));
    for (String key : List.of("max.request.size", "buffer.memory")) {
      Secret given = kafka.properties().get(key);
      checkSize(key + " in kafka.properties", parse(given == null ? null : given.reveal()));
    }
  }

  private void checkSize(String setting, Optional<Long> limit) {
    if (limit.isPresent() && limit.get() < WireFormat.MAX_RECORD_BYTES) {
      findings.add(
          Finding.warning(
              KafkaClients.SERVER,
              "A change of more than %d bytes would stop capture, because of %s."
                  .formatted(limit.get(), setting),
              "Raise it to %d, which holds MongoDB's largest."
                  .formatted(WireFormat.MAX_RECORD_BYTES)));
    }
  }

  /** The controller judges a topic like ours by its ACLs and policies, and does not create it. */
  private void checkNewTopic(int replicas) throws ExecutionException, InterruptedException {
    NewTopic topic =
        new NewTopic(TopicNames.control(pipeline.name()), kafka.partitions(), (short) replicas)
            .configs(TopicProvisioner.config(kafka));
    try {
      admin.createTopics(List.of(topic), new CreateTopicsOptions().validateOnly(true)).all().get();
    } catch (ExecutionException e) {
      Throwable cause = e.getCause();
      if (cause instanceof AuthorizationException) {
        findings.add(
            Finding.failed(
                KafkaClients.SERVER,
                "This user may not create the pipeline's topics.",
                ("Run: kafka-acls.sh --bootstrap-server %s --add --allow-principal User:NAME"
                        + " --operation All --resource-pattern-type prefixed --topic %2$s."
                        + " --transactional-id millrace-%2$s- --group millrace-%2$s-")
                    .formatted(kafka.bootstrapServers(), pipeline.name())));
      } else if (cause instanceof InvalidConfigurationException
          || cause instanceof PolicyViolationException) {
        findings.add(
            Finding.failed(
                KafkaClients.SERVER,
                "The brokers refuse a topic like capture's: " + Failures.describe(cause),
                "Correct kafka.topic.properties or kafka.partitions."));
      } else if (cause instanceof InvalidReplicationFactorException) {
        findings.add(
            Finding.failed(
                KafkaClients.SERVER,
                "A new topic would have %d replicas, and there are too few brokers."
                    .formatted(replicas),
                "Start the other brokers, or set kafka.replication.factor."));
      } else if (!(cause instanceof TopicExistsException)) {
        throw e;
      }
    }
  }

  private Config settingsOf(Collection<Node> brokers)
      throws ExecutionException, InterruptedException {
    Optional<Config> settings = Replicas.brokerSettings(admin, brokers);
    if (settings.isEmpty()) {
      findings.add(
          Finding.ok(
              KafkaClients.SERVER,
              "the brokers' limits are not checked: this user may not see them"));
    }
    return settings.orElse(new Config(List.of()));
  }
}
