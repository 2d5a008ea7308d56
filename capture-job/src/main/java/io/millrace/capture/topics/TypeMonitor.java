package io.millrace.capture.topics;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.millrace.capture.mask.Mask;
import io.millrace.capture.mask.MaskResolver;
import io.millrace.capture.mongo.CollectionInfo;
import io.millrace.capture.mongo.Mongo;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.config.Selection;
import io.millrace.runtime.config.Transform;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Report;
import io.millrace.runtime.control.Reports;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.metrics.StatusReporter;
import io.millrace.runtime.registry.SchemaRefusedException;
import io.millrace.runtime.retry.Backoff;
import io.millrace.runtime.retry.Threads;
import io.millrace.schemas.names.Namespace;
import io.millrace.schemas.types.MixedField;
import io.millrace.schemas.types.Shape;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gives each field the type that most live documents have. Changes cannot tell that, since a few
 * documents may make most of them. So it samples a collection when the job starts, and again when
 * the writers report misfits or its schema grows. For one background thread.
 */
public final class TypeMonitor {
  private static final Logger LOG = LoggerFactory.getLogger(TypeMonitor.class);

  /** So that thousands of collections are no burst of work for MongoDB. */
  private static final int SAMPLES_IN_A_TURN = 5;

  /** A field with fewer values than this in a sample gets one of its own. */
  private static final int RARE = 100;

  /** What a collection's last sample came after. */
  private static final class Sampled {
    final Backoff samples = new Backoff(Duration.ofSeconds(1), Duration.ofMinutes(2));
    final Map<String, Backoff> moves = new HashMap<>();
    Map<String, Long> misfits = Map.of();
    long changes;
    int version;
    boolean mixed;
    int turns;
  }

  private final Mongo mongo;
  private final ControlTopic control;
  private final SchemaRegistrar schemas;
  private final StatusReporter reporter;
  private final Clock clock;
  private final Selection selection;
  private final List<Transform> rules;
  private final Map<Namespace, Sampled> sampled = new HashMap<>();

  public TypeMonitor(
      Pipeline pipeline,
      Mongo mongo,
      ControlTopic control,
      SchemaRegistrar schemas,
      StatusReporter reporter,
      Clock clock) {
    this.mongo = mongo;
    this.control = control;
    this.schemas = schemas;
    this.reporter = reporter;
    this.clock = clock;
    selection = pipeline.source().selection();
    rules = pipeline.transforms();
  }

  public void run() {
    List<Report> writers =
        Reports.of(control, Pipeline.Side.CAPTURE.label() + "/writer/").values().stream()
            .filter(it -> it.liveAt(clock.millis()))
            .toList();
    List<TopicEntry> topics = new ArrayList<>(control.topics().writable(selection));
    Collections.shuffle(topics);
    List<Namespace> moved = new ArrayList<>();
    int left = SAMPLES_IN_A_TURN;
    for (TopicEntry topic : topics) {
      Sampled last = sampled.computeIfAbsent(topic.namespace(), unused -> new Sampled());
      Map<String, Long> misfits = new TreeMap<>();
      long changes = 0;
      for (Report writer : writers) {
        Report.Section section = writer.collections().get(topic.namespace().toString());
        if (section != null) {
          section.misfits().forEach((field, count) -> misfits.merge(field, count, Long::sum));
          changes += section.figures().values().stream().mapToLong(Long::longValue).sum();
        }
      }
      boolean news =
          !misfits.equals(last.misfits)
              || (last.mixed && changes != last.changes)
              || schemas.hasAfter(topic, last.version);
      if (news && last.samples.isDue(clock.millis()) && left-- > 0) {
        List<String> suspects =
            misfits.keySet().stream()
                .filter(it -> !Objects.equals(misfits.get(it), last.misfits.get(it)))
                .toList();
        last.misfits = misfits;
        last.changes = changes;
        if (sample(topic, last, suspects)) {
          moved.add(topic.namespace());
        }
        last.samples.taken(clock.millis());
      }
    }
    if (!moved.isEmpty()) {
      // The topic then has each document typed, even for a subscriber that starts after compaction.
      Threads.sleep(SchemaRegistrar.MAX_STALENESS.toMillis());
      control.topics().requestResyncs(moved);
    }
  }

  /** Returns whether a field has moved. */
  private boolean sample(TopicEntry topic, Sampled last, List<String> suspects) {
    Namespace name = topic.namespace();
    SchemaRegistrar.Version known = schemas.known(topic).orElse(null);
    Optional<CollectionInfo> collection = mongo.collection(name);
    Optional<Mask> mask = MaskResolver.ifResolved(rules, control, collection);
    if (known == null || mask.isEmpty()) {
      last.version = collection.isEmpty() && known != null ? known.number() : last.version;
      reporter.of(name).warnings("types", List.of());
      return false;
    }
    long now = clock.millis();
    // A field that has just moved is looked at again, whether or not more is written.
    Set<String> held =
        last.moves.keySet().stream()
            .filter(it -> !requireNonNull(last.moves.get(it)).isDue(now))
            .collect(toSet());
    last.version = held.isEmpty() ? known.number() : 0;
    Sample sample = Sample.of(mongo, name, mask.get());
    Shape.Document shape =
        sample.inference().follow(known.shape(), sample.complete(), path -> !held.contains(path));
    List<String> rare =
        suspects.stream()
            .filter(
                path ->
                    !sample.complete()
                        && !held.contains(path)
                        && path.matches("[^$*.\\x00]+(\\.[^$*.\\x00]+)*")
                        && sample.inference().occurrences(path) < RARE)
            .toList();
    if (!rare.isEmpty()) {
      String path = rare.get(last.turns++ % rare.size());
      Sample own = Sample.having(mongo, name, mask.get(), path);
      shape = own.inference().follow(shape, own.complete(), path::equals);
    }
    // A collection that was renamed to this name meanwhile may have other masking rules.
    if (!mongo.collection(name).equals(collection)) {
      last.version = 0;
      return false;
    }
    List<MixedField> mixed = sample.inference().mixedFields(shape);
    last.mixed = !mixed.isEmpty();
    reporter
        .of(name)
        .warnings(
            "types",
            MixedField.worst(mixed).stream().map(it -> it.problem() + " " + it.fix()).toList());
    List<String> paths = known.shape().differences(shape);
    if (paths.isEmpty()) {
      return false;
    }
    try {
      schemas.registerAfter(topic, known.number(), shape);
    } catch (SchemaRefusedException e) {
      reporter.of(name).warnings("types", List.of("A field keeps its type. " + e.getMessage()));
      last.version = 0;
      return false;
    }
    // A writer may have taken that version number. Its schema is news for the next turn.
    if (!Collections.disjoint(
        schemas.known(topic).orElseThrow().shape().differences(shape), paths)) {
      return false;
    }
    LOG.info(
        "Most documents of {} now have another type in: {}. It will be read again.",
        name,
        String.join(", ", paths));
    paths.forEach(
        path ->
            last.moves
                .computeIfAbsent(
                    path, unused -> new Backoff(Duration.ofSeconds(30), Duration.ofDays(1)))
                .taken(now));
    return true;
  }
}
