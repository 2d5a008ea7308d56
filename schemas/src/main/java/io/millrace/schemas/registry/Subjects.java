package io.millrace.schemas.registry;

import io.millrace.schemas.MillraceException;
import io.millrace.schemas.Patience;
import io.millrace.schemas.control.ControlTopic;
import io.millrace.schemas.control.Entries;
import io.millrace.schemas.control.SchemaCopy;
import io.millrace.schemas.control.TopicEntry;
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
  private final Patience patience;
  private final Map<String, Shape.Document> shapes = new ConcurrentHashMap<>();

  public Subjects(ControlTopic control, Registry registry, Patience patience) {
    this.control = control;
    this.registry = registry;
    this.patience = patience;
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
          patience.call(Registry.SERVER, () -> registry.find(subject, next));
      if (found.isEmpty()) {
        return versions;
      }
      versions.add(found.get());
    }
  }

  public Shape.Document shapeOf(SchemaCopy copy) {
    return shapes.computeIfAbsent(
        SchemaCopy.name(copy.subject(), copy.id()),
        unused ->
            EventSchema.shapeOf(copy.text())
                .orElseThrow(
                    () ->
                        new MillraceException(
                            "Version %d of the subject %s was not made by Millrace. Delete it from"
                                    .formatted(copy.version(), copy.subject())
                                + " the registry, or give the pipeline another name.")));
  }

  private static Optional<SchemaCopy> withId(List<SchemaCopy> versions, int id) {
    return versions.stream().filter(copy -> copy.id() == id).findFirst();
  }
}
