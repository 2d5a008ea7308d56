package io.millrace.runtime.kafka;

import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.jspecify.annotations.Nullable;

/** Decides which settings of a topic that exists have to change. All others are its owner's. */
public final class TopicSettings {
  private static final String POLICY = "cleanup.policy";
  private static final String SIZE = "max.message.bytes";

  /** One setting that is to change. */
  public record Change(String name, String from, String to) {
    @Override
    public String toString() {
      return "%s from %s to %s".formatted(name, from, to);
    }
  }

  private TopicSettings() {}

  /**
   * The policy is needed so that no live document is discarded, and the size so that each fits.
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
              if ((needed || madeByABroker) && !from.equals(to)) {
                changes.add(new Change(name, from, to));
              }
            });
    return changes;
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
