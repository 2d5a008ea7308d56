package io.millrace.runtime.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TopicSettingsTest {
  private static final String DEADLINE = "max.compaction.lag.ms";

  private static ConfigEntry entry(String name, String value, boolean own) {
    return new ConfigEntry(
        name,
        value,
        own
            ? ConfigEntry.ConfigSource.DYNAMIC_TOPIC_CONFIG
            : ConfigEntry.ConfigSource.DEFAULT_CONFIG,
        false,
        false,
        List.of(),
        ConfigEntry.ConfigType.LONG,
        "");
  }

  @ParameterizedTest
  @CsvSource({
    "it has none,                   9223372036854775807, false,  100, true,  true",
    "its owner has set one,         5000,                true,   100, true,  false",
    "the brokers have a sooner one, 500,                 false,  100, true,  false",
    "it keeps every change longer,  9223372036854775807, false, 2000, true,  false",
    "Millrace has never had it,     9223372036854775807, false,  100, false, false"
  })
  void existingTopicGetsADeadlineOnlyIfItLacksOne(
      String when, String deadline, boolean own, String leastLag, boolean ours, boolean set) {
    Config actual =
        new Config(
            List.of(
                entry(DEADLINE, deadline, own), entry("min.compaction.lag.ms", leastLag, true)));

    assertThat(TopicSettings.changes(actual, Map.of(DEADLINE, "1000"), ours))
        .as(when)
        .isEqualTo(
            set ? List.of(new TopicSettings.Change(DEADLINE, deadline, "1000", false)) : List.of());
  }
}
