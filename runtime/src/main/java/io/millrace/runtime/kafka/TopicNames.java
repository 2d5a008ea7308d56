package io.millrace.runtime.kafka;

import io.millrace.schemas.names.Names;
import io.millrace.schemas.names.Namespace;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/** The names of a pipeline's topics, consumer group and transactions. */
public final class TopicNames {
  /** Leaves room under Kafka's 249 for a suffix and a partition's folder name. */
  private static final int MAX_LENGTH = 220;

  private TopicNames() {}

  public static String control(String pipeline) {
    return pipeline + ".control";
  }

  public static String deadLetters(String pipeline) {
    return pipeline + ".dead-letters";
  }

  /** The consumer group whose offsets say what is in ClickHouse. Load resumes from checkpoints. */
  public static String loadGroup(String pipeline) {
    return "millrace-" + pipeline + "-load";
  }

  public static String transactionalId(String pipeline, int subtask) {
    return "millrace-" + pipeline + "-" + subtask;
  }

  /** Of the transactions that close idle segments. */
  public static String rollerId(String pipeline) {
    return "millrace-" + pipeline + "-roll";
  }

  /** Matches the topics of collections, and neither the control topic nor the dead letters. */
  public static Pattern collections(String pipeline) {
    return Pattern.compile(Pattern.quote(pipeline) + "\\.[^.]+\\.[^.]+");
  }

  /**
   * The collection that a topic is named for, unless the name had to be cut or to end in a hash.
   */
  public static Optional<Namespace> collectionOf(String pipeline, String topic) {
    return Optional.of(topic)
        .filter(collections(pipeline).asMatchPredicate())
        .map(name -> Namespace.parse(name.substring(pipeline.length() + 1)))
        .map(it -> new Namespace(Names.original(it.database()), Names.original(it.collection())));
  }

  public static String preferred(String pipeline, Namespace namespace) {
    String name = plain(pipeline, namespace);
    return name.length() > MAX_LENGTH ? distinct(pipeline, namespace) : name;
  }

  /**
   * Names topics for collections that have none.
   *
   * @param existing every topic that Kafka has, or that the pipeline has recorded
   */
  public static Map<Namespace, String> choose(
      String pipeline, Collection<Namespace> collections, Collection<String> existing) {
    Map<String, String> taken = new HashMap<>();
    existing.forEach(topic -> taken.put(asKafkaSeesIt(topic), topic));
    Map<Namespace, String> names = new HashMap<>();
    for (Namespace namespace : collections) {
      String preferred = preferred(pipeline, namespace);
      boolean free = taken.getOrDefault(asKafkaSeesIt(preferred), preferred).equals(preferred);
      String name = free ? preferred : distinct(pipeline, namespace);
      taken.put(asKafkaSeesIt(name), name);
      names.put(namespace, name);
    }
    return names;
  }

  /** For a collection whose preferred name Kafka would confuse with another: a_b.c and a.b_c. */
  public static String distinct(String pipeline, Namespace namespace) {
    String name = plain(pipeline, namespace);
    String head = name.substring(0, Math.min(name.length(), MAX_LENGTH));
    String separator = head.indexOf('.', pipeline.length() + 1) < 0 ? "." : "-";
    return head + separator + Names.digest(namespace.toString()).substring(0, 12);
  }

  /** Equal for names that Kafka does not tell apart. */
  public static String asKafkaSeesIt(String topic) {
    return topic.replace('.', '_');
  }

  private static String plain(String pipeline, Namespace namespace) {
    return String.join(
        ".",
        pipeline,
        Names.topicPart(namespace.database()),
        Names.topicPart(namespace.collection()));
  }
}
