package io.millrace.runtime.kafka;

import io.millrace.runtime.config.KafkaSettings;
import java.time.Duration;
import java.util.Map;
import org.apache.kafka.clients.admin.Config;

/**
 * How long a deleted document's values may stay, which all follows from a topic's {@code
 * max.compaction.lag.ms}. They leave Kafka within one and a half times that, and a table within
 * twice.
 */
public record Erasure(long lagMillis) {
  public static final String SETTING = "max.compaction.lag.ms";

  /** What Millrace promises by default. */
  private static final Duration PROMISED = Duration.ofDays(30);

  private static final String LEAST_LAG = "min.compaction.lag.ms";
  private static final long USUAL_MILLIS = Duration.ofDays(14).toMillis();

  /** Beyond any that is meant, and far from overflowing. */
  private static final long NEVER_MILLIS = Long.MAX_VALUE / 8;

  public Erasure {
    lagMillis = Math.min(lagMillis, NEVER_MILLIS);
  }

  /** That of a new topic. Kafka refuses a greatest lag below the least. */
  public static Erasure of(KafkaSettings kafka) {
    Map<String, String> file = kafka.topicProperties();
    return new Erasure(
        TopicSettings.parse(file.get(SETTING))
            .orElseGet(
                () -> Math.max(USUAL_MILLIS, TopicSettings.parse(file.get(LEAST_LAG)).orElse(0L))));
  }

  public static Erasure of(Config topic) {
    return new Erasure(TopicSettings.number(topic, SETTING).orElse(NEVER_MILLIS));
  }

  /**
   * After this much silence a partition's segment has to be closed, and a table is purged this
   * often.
   */
  public long periodMillis() {
    return lagMillis / 2;
  }

  /** By then the topic has no earlier record of a deleted document, so its marker can go. */
  public long markerMillis() {
    return lagMillis + periodMillis();
  }

  public boolean takesLongerThanPromised() {
    return markerMillis() + periodMillis() > PROMISED.toMillis();
  }
}
