package io.millrace.runtime.config;

import io.millrace.runtime.config.SinkSettings.BatchLimits;
import io.millrace.runtime.config.SinkSettings.DeletionVectors;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads {@code sink:}. */
final class SinkReader {
  private static final long DEFAULT_BATCH_BYTES = 32L << 20;

  private SinkReader() {}

  static JdbcUrl url(Section sink) {
    return JdbcUrl.read(sink.require("jdbc-url", "jdbc:clickhouse://clickhouse01:8123"));
  }

  static SinkSettings read(Section sink, JdbcUrl url) {
    sink.find("type").ifPresent(type -> type.choice("clickhouse"));
    if (url.endpoints().size() > 1 && sink.find("cluster").isEmpty()) {
      throw sink.error(
          "lists several hosts in jdbc-url, but no cluster, so each host would get only the rows of"
              + " its turn. Set cluster if they are replicas, or list one host.");
    }
    return new SinkSettings(
        url.endpoints(),
        credential(sink.find("username"), url.username()).map(Secret::reveal).orElse("default"),
        credential(sink.find("password"), url.password()).orElse(new Secret("")),
        url.options(),
        sink.find("table.prefix").map(Value::verbatim).orElse(""),
        sink.find("cluster").map(Value::text).orElse(null),
        new BatchLimits(
            sink.integer("batch.size", 100_000, 1, 10_000_000),
            sink.find("batch.bytes").map(value -> value.bytes(1, 1024)).orElse(DEFAULT_BATCH_BYTES),
            sink.find("flush.interval-ms")
                .map(value -> value.duration(1, Duration.ofHours(1)))
                .orElse(Duration.ofSeconds(1)),
            sink.find("flush.interval-ms").isEmpty()),
        sink.find("deletion-vectors")
            .map(value -> value.choice(DeletionVectors.class))
            .orElse(DeletionVectors.NEVER));
  }

  private static Optional<Secret> credential(Optional<Value> key, @Nullable Secret inUrl) {
    Optional<Secret> given = key.map(Value::secret).filter(secret -> !secret.reveal().isEmpty());
    if (given.isPresent() && inUrl != null && !given.get().equals(inUrl)) {
      throw key.orElseThrow().error("differs from the one in sink.jdbc-url. Keep one of them.");
    }
    return given.or(() -> Optional.ofNullable(inUrl));
  }
}
