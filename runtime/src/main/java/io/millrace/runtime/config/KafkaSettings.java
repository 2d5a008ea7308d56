package io.millrace.runtime.config;

import java.io.Serializable;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The {@code kafka:} section.
 *
 * @param registryUrl the registry's base URL, with no {@code /apis/...} and no trailing slash
 * @param replicas of new topics, if the file says
 * @param properties passed to every Kafka client
 */
public record KafkaSettings(
    String bootstrapServers,
    String registryUrl,
    @Nullable String registryUsername,
    @Nullable Secret registryPassword,
    int partitions,
    @Nullable Integer replicas,
    Delivery delivery,
    Map<String, Secret> properties,
    Map<String, String> topicProperties)
    implements Serializable {

  /** Whether capture writes in transactions. */
  public enum Delivery {
    EXACTLY_ONCE,
    AT_LEAST_ONCE
  }

  /** The settings that every Kafka client starts from. */
  public Map<String, Object> clientProperties() {
    Map<String, Object> all = new HashMap<>();
    properties.forEach((key, value) -> all.put(key, value.reveal()));
    all.put("bootstrap.servers", bootstrapServers);
    return all;
  }
}
