package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.runtime.config.KafkaSettings;
import io.millrace.runtime.config.Secret;
import io.millrace.runtime.control.SchemaCopy;
import io.millrace.runtime.registry.Registry;
import io.millrace.schemas.MillraceException;
import io.millrace.system.servers.Credentials;
import io.millrace.system.servers.StandaloneRegistry;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.avro.Schema;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

/** The registry client against a real registry. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class RegistryTest {
  private static final Credentials USER = new Credentials("millrace", "pass word:1");
  private static final int RACERS = 8;

  @AutoClose private StandaloneRegistry server;
  private Registry registry;

  @BeforeAll
  void start(@TempDir Path dir) {
    server = StandaloneRegistry.secured(dir, Map.of(USER, "sr-admin"));
    registry = client(USER.password());
  }

  @Test
  void racersAllSeeOneWinnerForEachVersion() throws Exception {
    ExecutorService pool = Executors.newFixedThreadPool(RACERS);
    List<String> fields = new ArrayList<>();
    try {
      for (int version = 1; version <= 6; version++) {
        List<SchemaCopy> seen = race(pool, version, fields);

        assertThat(seen).containsOnly(registry.find("race-value", version).orElseThrow());
        assertThat(registry.find("race-value", version + 1)).isEmpty();
        List<Schema.Field> won = new Schema.Parser().parse(seen.get(0).text()).getFields();
        assertThat(won).hasSize(version);
        fields.add(field("f" + version, won.get(version - 1).schema().getTypes().get(1).getName()));
        registry.requireCompatibility("race-value");
      }
    } finally {
      pool.shutdownNow();
    }
  }

  @Test
  void incompatibleVersionIsRefused() throws Exception {
    registry.create("strict-value", 1, schema("Strict", List.of(field("a", "string"))));
    registry.requireCompatibility("strict-value");

    assertThatThrownBy(
            () -> registry.create("strict-value", 2, schema("Strict", List.of(field("a", "int")))))
        .hasMessageContaining("strict-value");
  }

  @Test
  void restoreKeepsIdsAndVersionsAndLaterSchemasGetOtherIds() throws Exception {
    String key = schema("Key", List.of(field("id", "string")));
    List<SchemaCopy> copies =
        List.of(
            new SchemaCopy("a-key", 1, 1001, key),
            new SchemaCopy("b-key", 1, 1001, key),
            new SchemaCopy("a-value", 1, 1002, schema("A", List.of(field("n", "int")))),
            new SchemaCopy("a-value", 2, 1004, schema("A", List.of(field("n", "long")))));

    registry.restore(copies.subList(0, 3), Instant.EPOCH);
    // As when a second subtask restores too, or the registry came back from an old backup.
    registry.restore(copies, Instant.EPOCH);
    registry.restore(copies, Instant.EPOCH);
    registry.create("a-value", 3, schema("A", List.of(field("n", "double"))));
    registry.create("c-key", 1, key);

    for (SchemaCopy copy : copies) {
      assertThat(registry.find(copy.subject(), copy.version())).contains(copy);
    }
    assertThat(registry.find("a-value", 3).orElseThrow().id()).isGreaterThan(1004);
    assertThat(registry.find("c-key", 1).orElseThrow().id()).isEqualTo(1001);
    assertThatThrownBy(() -> registry.create("a-value", 4, schema("A", List.of(field("n", "int")))))
        .as("the restored compatibility rule")
        .hasMessageContaining("a-value");
  }

  @Test
  void restoreNeverPairsASubjectWithAnotherSchemaOrId() throws Exception {
    registry.create("theirs-value", 1, schema("Theirs", List.of()));
    SchemaCopy theirs = registry.find("theirs-value", 1).orElseThrow();

    registry.restore(
        List.of(
            new SchemaCopy("ours-value", 1, theirs.id(), schema("Ours", List.of())),
            new SchemaCopy("twin-value", 1, 900, theirs.text())),
        Instant.EPOCH);

    assertThat(registry.find("ours-value", 1)).isEmpty();
    assertThat(registry.find("twin-value", 1)).isEmpty();
    assertThat(registry.content(theirs.id())).contains(theirs.text());
  }

  @Test
  void wrongPasswordIsNamedAndNotShown() {
    assertThatThrownBy(() -> client("not-this-one").version())
        .isInstanceOf(MillraceException.class)
        .hasMessageContaining("kafka.registry.password")
        .hasMessageNotContaining("not-this-one");
  }

  /** Each racer adds the same field, with one of three types that do not read each other. */
  private List<SchemaCopy> race(ExecutorService pool, int version, List<String> known)
      throws Exception {
    CyclicBarrier start = new CyclicBarrier(RACERS);
    List<Callable<SchemaCopy>> racers = new ArrayList<>();
    for (int racer = 0; racer < RACERS; racer++) {
      List<String> fields = new ArrayList<>(known);
      fields.add(field("f" + version, List.of("int", "string", "boolean").get(racer % 3)));
      racers.add(
          () -> {
            start.await();
            registry.create("race-value", version, schema("Race", fields));
            return registry.find("race-value", version).orElseThrow();
          });
    }
    List<SchemaCopy> seen = new ArrayList<>();
    for (Future<SchemaCopy> result : pool.invokeAll(racers)) {
      seen.add(result.get());
    }
    return seen;
  }

  private Registry client(String password) {
    return new Registry(
        new KafkaSettings(
            "unused",
            server.url(),
            USER.username(),
            new Secret(password),
            1,
            null,
            KafkaSettings.Delivery.EXACTLY_ONCE,
            Map.of(),
            Map.of()));
  }

  private static String field(String name, String type) {
    return "{\"name\":\"%s\",\"type\":[\"null\",\"%s\"],\"default\":null}".formatted(name, type);
  }

  private static String schema(String name, List<String> fields) {
    return "{\"type\":\"record\",\"name\":\"%s\",\"fields\":[%s]}"
        .formatted(name, String.join(",", fields));
  }
}
