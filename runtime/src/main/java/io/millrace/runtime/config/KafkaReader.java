package io.millrace.runtime.config;

import io.millrace.runtime.config.KafkaSettings.Delivery;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Reads {@code kafka:}. */
final class KafkaReader {
  /** Client properties that the promises rest on. */
  private static final Set<String> RESERVED =
      Set.of(
          "transactional.id",
          "isolation.level",
          "acks",
          "enable.idempotence",
          "key.serializer",
          "value.serializer",
          "key.deserializer",
          "value.deserializer");

  private KafkaReader() {}

  static KafkaSettings read(Section kafka, int parallelism) {
    Optional<Value> username = kafka.find("registry.username");
    Optional<Value> password = kafka.find("registry.password");
    if (username.isPresent() != password.isPresent()) {
      throw kafka.error("needs both registry.username and registry.password, or neither.");
    }
    return new KafkaSettings(
        brokers(kafka.require("bootstrap.servers", "kafka01:9092")),
        registryUrl(kafka.require("registry.url", "http://registry01:8080")),
        username.map(Value::text).orElse(null),
        password.map(Value::secret).orElse(null),
        kafka.integer("partitions", Math.max(2, parallelism), 1, 10_000),
        kafka.find("replication.factor").map(value -> (int) value.number(1, 100)).orElse(null),
        kafka
            .find("delivery")
            .map(value -> value.choice(Delivery.class))
            .orElse(Delivery.EXACTLY_ONCE),
        kafka.find("properties").map(KafkaReader::clientProperties).orElse(Map.of()),
        kafka.find("topic.properties").map(KafkaReader::topicProperties).orElse(Map.of()));
  }

  private static String brokers(Value value) {
    List<String> brokers = value.list(Commas::everywhere);
    for (String broker : brokers) {
      // Kafka's clients allow a listener's name in front, as in PLAINTEXT://host:9092.
      if (Address.parse(broker.replaceFirst("^\\w+://", ""))
          .filter(address -> address.port().isPresent())
          .isEmpty()) {
        throw value.error("must be a list of host:port, as in kafka01:9092,kafka02:9092.");
      }
    }
    return String.join(",", brokers);
  }

  private static String registryUrl(Value value) {
    String url = value.text();
    if (url.contains("@")) {
      throw value.error("holds credentials. Give them as registry.username and registry.password.");
    }
    if (!isHttpUrl(url)) {
      throw value.error("must be an http:// or https:// address, as in http://registry01:8080.");
    }
    return url.replaceFirst("(?<!/)/apis(/.*)?$", "").replaceFirst("/+$", "");
  }

  private static boolean isHttpUrl(String text) {
    try {
      URI uri = new URI(text);
      return text.matches("(?i)https?://[^?#]+")
          && Address.parse(String.valueOf(uri.getRawAuthority())).isPresent();
    } catch (URISyntaxException e) {
      return false;
    }
  }

  private static Map<String, Secret> clientProperties(Value section) {
    Map<String, Secret> properties = new HashMap<>();
    propertiesOf(section)
        .forEach(
            (key, value) -> {
              if (RESERVED.contains(key)) {
                throw value.error(
                    "is set by Millrace, since another value could lose or repeat changes. Remove"
                        + " it; kafka.delivery chooses the guarantee.");
              }
              if (key.equals("bootstrap.servers")) {
                throw value.error("belongs directly under kafka:. Remove it here.");
              }
              properties.put(key, value.secret());
            });
    return Map.copyOf(properties);
  }

  private static Map<String, String> topicProperties(Value section) {
    Map<String, String> properties = new HashMap<>();
    propertiesOf(section)
        .forEach(
            (key, value) -> {
              if (key.equals("cleanup.policy") && !value.text().equals("compact")) {
                throw value.error(
                    "must be compact: under any other policy Kafka discards live documents, and a"
                        + " table could not be rebuilt. Remove it.");
              }
              properties.put(key, value.verbatim());
            });
    return Map.copyOf(properties);
  }

  /** Kafka's own keys are all lower case, and it ignores any other spelling without a word. */
  private static Map<String, Value> propertiesOf(Value section) {
    Map<String, Value> properties = new HashMap<>();
    section
        .entries()
        .forEach(
            (key, value) -> {
              Value first = properties.put(key.toLowerCase(Locale.ROOT), value);
              if (first != null) {
                throw value.repeats(first);
              }
            });
    return properties;
  }
}
