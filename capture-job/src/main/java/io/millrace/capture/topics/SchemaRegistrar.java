package io.millrace.capture.topics;

import io.millrace.runtime.config.KafkaSettings;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Entries;
import io.millrace.runtime.control.SchemaCopy;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.registry.Registry;
import io.millrace.runtime.registry.Subjects;
import io.millrace.runtime.retry.Retrier;
import io.millrace.runtime.retry.Threads;
import io.millrace.runtime.retry.Timer;
import io.millrace.runtime.retry.UnavailableException;
import io.millrace.schemas.Json;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.event.DocumentKey;
import io.millrace.schemas.event.EventSchema;
import io.millrace.schemas.types.Shape;
import io.millrace.schemas.types.ShapeInference;
import java.io.IOException;
import java.time.Clock;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.apache.avro.Schema;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Registers schemas, and keeps the registry equal to their copies on the control topic. */
public final class SchemaRegistrar {
  private static final Logger LOG = LoggerFactory.getLogger(SchemaRegistrar.class);

  /** How long a writer can take to learn that a field has moved to another type. */
  static final Duration MAX_STALENESS = Duration.ofMillis(500);

  /** A registered schema of events. */
  public record Version(int number, int id, Shape.Document shape) {}

  private final ControlTopic control;
  private final Retrier retrier;
  private final Registry registry;
  private final Subjects subjects;
  private final String url;
  private final Timer sinceRefresh = Timer.expired(MAX_STALENESS);
  private final Clock clock;

  public SchemaRegistrar(KafkaSettings kafka, ControlTopic control, Retrier retrier, Clock clock) {
    this.control = control;
    this.retrier = retrier;
    this.clock = clock;
    registry = new Registry(kafka);
    subjects = new Subjects(control, registry, retrier);
    url = kafka.registryUrl();
  }

  /** The newest version that this subtask has seen. It asks no server. */
  public Optional<Version> known(TopicEntry topic) {
    return subjects
        .latest(topic.valueSubject())
        .map(copy -> new Version(copy.version(), copy.id(), subjects.shapeOf(copy)));
  }

  /** Whether someone else has registered a later version. */
  public boolean hasLater(TopicEntry topic, Version version) {
    if (sinceRefresh.resetIfExpired()) {
      control.refresh();
    }
    return hasAfter(topic, version.number());
  }

  boolean hasAfter(TopicEntry topic, int version) {
    return subjects.hasAfter(topic, version);
  }

  public boolean hasKey(TopicEntry topic) {
    return subjects.latest(topic.keySubject()).isPresent();
  }

  public int keyId(TopicEntry topic) {
    return subjects
        .latest(topic.keySubject())
        .orElseGet(() -> register(topic.keySubject(), 1, DocumentKey.SCHEMA))
        .id();
  }

  /**
   * The newest version, once it has all that the sample adds. Subtasks race for the next version
   * number; the loser takes the winner's schema and adds to that.
   */
  public Version grow(TopicEntry topic, ShapeInference inference) {
    control.refresh();
    while (true) {
      Optional<Version> known = known(topic);
      Shape.Document shape = inference.grow(known.map(Version::shape).orElse(Shape.Document.EMPTY));
      if (known.isPresent() && known.get().shape().equals(shape)) {
        return known.get();
      }
      registerAfter(topic, known.map(Version::number).orElse(0), shape);
    }
  }

  /** Registers a shape as the version after this one, unless another comes first. */
  void registerAfter(TopicEntry topic, int version, Shape.Document shape) {
    String subject = topic.valueSubject();
    Schema schema =
        control
            .get(Entries.SCHEMAS, SchemaCopy.name(subject, version))
            .map(previous -> EventSchema.after(previous.text(), shape))
            .orElseGet(() -> EventSchema.of(shape));
    register(subject, version + 1, schema.toString());
  }

  /** Copies what the registry has for a topic that the control topic has lost the schemas of. */
  public void adopt(TopicEntry topic) {
    if (subjects.versions(topic.valueSubject()).isEmpty()) {
      subjects.registered(topic.keySubject(), 1).forEach(this::copy);
      subjects.registered(topic.valueSubject(), 1).forEach(this::copy);
    }
  }

  /** Refills a registry that has lost schemas, and refuses one that has given their ids away. */
  public void audit() throws IOException, InterruptedException {
    Optional<SchemaCopy> newest =
        control.values(Entries.SCHEMAS).max(Comparator.comparingInt(SchemaCopy::id));
    if (newest.isEmpty() || isRegistered(newest.get())) {
      return;
    }
    List<SchemaCopy> copies = control.values(Entries.SCHEMAS).toList();
    for (SchemaCopy copy : copies) {
      if (registry.content(copy.id()).filter(text -> !isSame(text, copy.text())).isPresent()) {
        throw reissued(copy);
      }
    }
    LOG.warn("The schema registry has lost schemas; refilling it from the control topic");
    registry.restore(copies, clock.instant());
    // The import is not atomic, and another subtask's may still be under way.
    for (SchemaCopy copy : copies) {
      for (int look = 0; !isRegistered(copy); look++) {
        if (look == 5) {
          throw reissued(copy);
        }
        Threads.sleep(1000);
        registry.restore(copies, clock.instant());
      }
    }
  }

  private SchemaCopy register(String subject, int version, String text) {
    SchemaCopy registered =
        retrier.call(
            Registry.SERVER,
            () -> {
              audit();
              registry.create(subject, version, text);
              registry.requireCompatibility(subject);
              return registry
                  .find(subject, version)
                  .orElseThrow(() -> new UnavailableException("it does not show a new schema yet"));
            });
    // Only now may a record use the id: load then needs no registry to read it.
    copy(registered);
    return registered;
  }

  /** Throws for another application's schema, which could never be taken out again. */
  private void copy(SchemaCopy schema) {
    if (!Subjects.isKey(schema)) {
      subjects.shapeOf(schema);
    }
    control.put(Entries.SCHEMAS, SchemaCopy.name(schema.subject(), schema.version()), schema);
  }

  private boolean isRegistered(SchemaCopy copy) throws IOException, InterruptedException {
    return registry
        .find(copy.subject(), copy.version())
        .filter(found -> found.id() == copy.id() && isSame(found.text(), copy.text()))
        .isPresent();
  }

  private static boolean isSame(String schema, String other) {
    return schema.equals(other)
        || (schema.startsWith("{") && Json.tree(schema).equals(Json.tree(other)));
  }

  private MillraceException reissued(SchemaCopy copy) {
    return new MillraceException(
        """
        The schema registry at %s no longer has id %d for version %d of %s, and has given that id or schema to another. Subscribers would misread the topic.
        Restore the registry's storage from a backup, or point kafka.registry.url at an empty registry, which capture will refill."""
            .formatted(url, copy.id(), copy.version(), copy.subject()));
  }
}
