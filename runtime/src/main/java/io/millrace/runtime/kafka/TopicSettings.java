package io.millrace.runtime.kafka;

import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.jspecify.annotations.Nullable;

/** Decides which settings of a topic that exists have to change. All others are its owner's. */
public final class TopicSettings {
  private static final String POLICY = "cleanup.policy";
  private static final String SIZE = "max.message.bytes";
  private static final Set<String> BOUNDS = Set.of(Erasure.SETTING, "delete.retention.ms");

  /** One setting that is to change. Without one that is {@code needed}, documents would be lost. */
  public record Change(String name, String from, String to, boolean needed) {
    @Override
    public String toString() {
      return "%s from %s to %s".formatted(name, from, to);
    }
  }

  private TopicSettings() {}

  /**
   * The policy is needed so that no live document is discarded, and the size so that each fits. A
   * deadline for compaction is set unless the topic has one, as is the time that the control topic
   * keeps markers.
   *
   * @param wanted the settings of a new topic
   * @param ours whether Millrace has had a topic of this name. If that now has no settings, then a
   *     broker has made it again for a producer, and it gets those of a new one.
   */
  public static List<Change> changes(Config actual, Map<String, String> wanted, boolean ours) {
    boolean madeByABroker =
        ours
            && actual.entries().stream()
                .noneMatch(it -> it.source() == ConfigEntry.ConfigSource.DYNAMIC_TOPIC_CONFIG);
    List<Change> changes = new ArrayList<>();
    new TreeMap<>(wanted)
        .forEach(
            (name, to) -> {
              String from = text(actual, name).orElse("");
              boolean needed =
                  name.equals(POLICY)
                      || (name.equals(SIZE)
                          && number(actual, SIZE).orElse(0L) < parse(to).orElse(0L));
              boolean lacking =
                  ours
                      && BOUNDS.contains(name)
                      && !isOwn(actual, name)
                      && number(actual, name).orElse(0L) > parse(to).orElse(Long.MAX_VALUE)
                      && (!name.equals(Erasure.SETTING)
                          || number(actual, "min.compaction.lag.ms").orElse(0L)
                              <= parse(to).orElse(0L));
              if ((needed || madeByABroker || lacking) && !from.equals(to)) {
                changes.add(new Change(name, from, to, needed || madeByABroker));
              }
            });
    return changes;
  }

  private static boolean isOwn(Config config, String name) {
    return config.get(name) != null
        && config.get(name).source() == ConfigEntry.ConfigSource.DYNAMIC_TOPIC_CONFIG;
  }

  public static Optional<String> text(Config config, String name) {
    return Optional.ofNullable(config.get(name)).map(ConfigEntry::value);
  }

  public static Optional<Long> number(Config config, String name) {
    return text(config, name).flatMap(TopicSettings::parse);
  }

  /** What is not a number is left for Kafka to refuse in its own words. */
  public static Optional<Long> parse(@Nullable String text) {
    return Optional.ofNullable(text)
        .filter(it -> it.matches("\\d{1,19}"))
        .map(it -> new BigInteger(it).min(BigInteger.valueOf(Long.MAX_VALUE)).longValue());
  }
}
