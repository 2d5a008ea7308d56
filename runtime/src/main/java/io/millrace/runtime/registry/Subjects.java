package io.millrace.runtime.registry;

import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Entries;
import io.millrace.runtime.control.SchemaCopy;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.retry.Retrier;
import io.millrace.schemas.Json;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.event.DocumentKey;
import io.millrace.schemas.event.EventSchema;
import io.millrace.schemas.types.Shape;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** Reads a pipeline's schemas from their copies on the control topic, as of its last refresh. */
public final class Subjects {
  private final ControlTopic control;
  private final Registry registry;
  private final Retrier retrier;
  private final Map<String, Shape.Document> shapes = new ConcurrentHashMap<>();

  public Subjects(ControlTopic control, Registry registry, Retrier retrier) {
    this.control = control;
    this.registry = registry;
    this.retrier = retrier;
  }

  /** A subject's versions, oldest first. */
  public List<SchemaCopy> versions(String subject) {
    List<SchemaCopy> versions = new ArrayList<>();
    for (int version = 1; ; version++) {
      Optional<SchemaCopy> copy = control.get(Entries.SCHEMAS, SchemaCopy.name(subject, version));
      if (copy.isEmpty()) {
        return versions;
      }
      versions.add(copy.get());
    }
  }

  public Optional<SchemaCopy> latest(String subject) {
    return versions(subject).stream().reduce((older, newer) -> newer);
  }

  /** Whether a topic's events have a schema of a later version than this. It costs very little. */
  public boolean hasAfter(TopicEntry topic, int version) {
    return control
        .get(Entries.SCHEMAS, SchemaCopy.name(topic.valueSubject(), version + 1))
        .isPresent();
  }

  public List<Shape.Document> latestShapes(List<TopicEntry> topics) {
    return topics.stream().map(this::latestShape).toList();
  }

  /**
   * The shape of a topic's records of one schema id.
   *
   * @throws MillraceException if it is {@code required}, and there is none
   */
  public Optional<Shape.Document> shape(TopicEntry topic, int id, boolean required) {
    Optional<SchemaCopy> copy = find(topic.valueSubject(), id);
    if (copy.isEmpty() && required) {
      throw new MillraceException(
          "Neither the registry nor the control topic has the schema %d of %s. Restore the registry, or delete the topic so that capture fills it again."
              .formatted(id, topic.topic()));
    }
    return copy.map(this::shapeOf);
  }

  public Shape.Document latestShape(TopicEntry topic) {
    return latest(topic.valueSubject()).map(this::shapeOf).orElse(Shape.Document.EMPTY);
  }

  /**
   * The version of a subject that has this id. The registry is asked only if the control topic
   * knows no version at all, as after its loss: one that was wiped may have reissued the id.
   */
  public Optional<SchemaCopy> find(String subject, int id) {
    Optional<SchemaCopy> copy = withId(versions(subject), id);
    if (copy.isPresent()) {
      return copy;
    }
    control.refresh();
    List<SchemaCopy> versions = versions(subject);
    return withId(versions.isEmpty() ? registered(subject, 1) : versions, id);
  }

  /** The versions that the registry has, from the given one on. */
  public List<SchemaCopy> registered(String subject, int fromVersion) {
    List<SchemaCopy> versions = new ArrayList<>();
    while (true) {
      int next = fromVersion + versions.size();
      Optional<SchemaCopy> found =
          retrier.call(Registry.SERVER, () -> registry.find(subject, next));
      if (found.isEmpty()) {
        return versions;
      }
      versions.add(found.get());
    }
  }

  /** Whether it is the schema of Millrace's keys. */
  public static boolean isKey(SchemaCopy copy) {
    return copy.text().startsWith("{")
        && Json.tree(copy.text()).equals(Json.tree(DocumentKey.SCHEMA));
  }

  public Shape.Document shapeOf(SchemaCopy copy) {
    return shapes.computeIfAbsent(
        SchemaCopy.name(copy.subject(), copy.id()),
        unused ->
            EventSchema.shapeOf(copy.text())
                .orElseThrow(
                    () ->
                        new SchemaRefusedException(
                            "Version %d of the subject %s was not made by Millrace. Delete it from"
                                    .formatted(copy.version(), copy.subject())
                                + " the registry, or give the pipeline another name.")));
  }

  private static Optional<SchemaCopy> withId(List<SchemaCopy> versions, int id) {
    return versions.stream().filter(copy -> copy.id() == id).findFirst();
  }
}
