package io.millrace.capture.read;

import io.millrace.capture.mongo.Catalog;
import io.millrace.capture.mongo.Reads;
import io.millrace.capture.topics.TopicKeeper;
import io.millrace.schemas.Namespace;
import io.millrace.schemas.Patience;
import io.millrace.schemas.control.Entries;
import io.millrace.schemas.control.Position;
import io.millrace.schemas.control.TopicEntry;
import io.millrace.schemas.pipeline.Selection;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Follows the change stream, with steps of resyncs between its batches. One thread does both, so
 * their order in a topic needs no lock.
 */
public final class StreamReader implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(StreamReader.class);
  private static final Duration AWAIT_DURING_RESYNC = Duration.ofMillis(5);

  /** MongoDB answers at the first event, so without a pause each would cost a round trip. */
  private static final int SMALL_BATCH = 256;

  private static final long LINGER_MILLIS = 20;
  private static final long REQUESTS_EVERY_MILLIS = 500;

  private final Reading reading;
  private final Selection selection;
  private final TopicKeeper keeper;
  private final ReadAhead stream;
  private final Resyncs resyncs;
  private final StreamFigures figures;
  private final ShardKeys shardKeys;
  private final Map<Namespace, TopicEntry> topics = new HashMap<>();
  private final Map<String, String> requests;

  /** Names whose next event is of another collection, which masking has yet to learn of. */
  private final Set<Namespace> replaced = new HashSet<>();

  private Batch batch;
  private Mark mark;
  private Position noted;
  private long requestsReadAt;

  public StreamReader(Reading reading) {
    this.reading = reading;
    selection = reading.source().selection();
    keeper = new TopicKeeper(reading.attempt(), reading.masks());
    noted = reading.committed().position();
    mark = Mark.of(noted);
    Selection earlier = noted.selection();
    stream = new ReadAhead(new ChangeStream(reading.mongo(), reading.source(), noted));
    resyncs = new Resyncs(reading);
    figures = new StreamFigures(reading);
    requests = new HashMap<>(reading.committed().answers());
    batch = reading.newBatch();
    shardKeys = new ShardKeys(reading.attempt().control().refresh());
    // Once the stream has a position, that says what was selected and what is still owed.
    Set<Namespace> skipped = noted.hasStreamed() ? Set.of() : reading.committed().skipped();
    for (TopicEntry topic : TopicKeeper.selected(reading.attempt())) {
      Position.Resync unfinished = noted.resyncs().get(topic.namespace().toString());
      if (!earlier.includes(topic.namespace()) || skipped.contains(topic.namespace())) {
        resyncs.start(topic, "it was added to the pipeline file");
      } else if (unfinished != null && unfinished.generation() == topic.generation()) {
        resyncs.resume(topic, unfinished);
        String request = unfinished.newestRequest();
        if (request != null) {
          requests.put(topic.namespace().toString(), request);
        }
      }
      follow(topic);
    }
    LOG.info("Streaming the changes of {} collection(s)", topics.size());
  }

  /** Reads one batch of the stream, then takes one step of a resync. */
  public void step() {
    boolean resyncing = resyncs.isActive();
    ChangeStream.Poll poll =
        stream.poll(resyncing ? AWAIT_DURING_RESYNC : reading.source().pollAwait());
    if (poll.broken() != null) {
      resyncAll(poll.broken(), poll.end());
    }
    List<StreamEvent> events = poll.events();
    boolean behind = events.size() >= Math.min(SMALL_BATCH, reading.source().pollBatchSize());
    if (behind && !resyncing) {
      stream.start(reading.source().pollAwait());
    }
    if (!events.isEmpty()) {
      reading.reads().seen(events.get(events.size() - 1).clusterTime());
    }
    for (int from = 0; from < events.size(); ) {
      int taken = take(events.subList(from, events.size()));
      from += taken;
      if (from < events.size()) {
        mark = mark.past(events.subList(from - taken, from));
        emit();
      }
    }
    mark = poll.end();
    reading.masks().streamed(mark.clusterTime() - 1);
    figures.polled(events, mark);
    readRequests();
    emit();
    if (resyncs.isActive()) {
      resyncs.step(batch, mark.clusterTime(), events.isEmpty());
      emit();
    } else if (!events.isEmpty() && !behind) {
      Patience.sleep(LINGER_MILLIS);
    }
  }

  /** Adds the first of the events to the batch, and returns how many that was. */
  private int take(List<StreamEvent> events) {
    if (!events.get(0).isOfADocument()) {
      takeLifecycle(events.get(0));
      return 1;
    }
    int count = 1;
    while (count < events.size() && events.get(count).isOfADocument()) {
      count++;
    }
    while (!takeChanges(events.subList(0, count))) {
      count = Math.max(1, count / 8);
    }
    return count;
  }

  private boolean takeChanges(List<StreamEvent> events) {
    Map<Namespace, List<StreamEvent>> byCollection = new LinkedHashMap<>();
    for (StreamEvent event : events) {
      byCollection.computeIfAbsent(event.namespace(), unused -> new ArrayList<>()).add(event);
    }
    byCollection.keySet().removeIf(name -> !topics.containsKey(name) && !selection.includes(name));
    ensureTopics(List.copyOf(byCollection.keySet()));
    byCollection.keySet().stream().filter(replaced::remove).forEach(reading.masks()::current);
    Map<Namespace, Completion> completed = new LinkedHashMap<>();
    long bytesLeft = Reads.MAX_LOOKUP_BYTES;
    for (Map.Entry<Namespace, List<StreamEvent>> group : byCollection.entrySet()) {
      Optional<Completion> completion =
          Completion.of(
              reading,
              group.getKey(),
              group.getValue(),
              shardKeys.learn(group.getKey(), group.getValue(), batch));
      if (completion.isEmpty() || bytesLeft < 0) {
        return false;
      }
      bytesLeft -= completion.get().lookedUpBytes();
      completed.put(group.getKey(), completion.get());
    }
    completed.forEach(
        (namespace, completion) -> {
          completion
              .mask()
              .ifPresent(
                  mask -> {
                    batch.add(topic(namespace), completion.changes(), mask);
                    resyncs.changed(namespace, completion.changes());
                  });
        });
    return true;
  }

  private void takeLifecycle(StreamEvent event) {
    Namespace namespace = event.namespace();
    boolean renamed = event.sort() == StreamEvent.Sort.RENAME;
    if (renamed) {
      reading.masks().renamed(namespace, event.to(), event.clusterTime());
      if (selection.includes(event.to())) {
        ensureTopics(List.of(event.to()));
        // Its records name the rules that they are written under.
        if (!topic(event.to()).masking().equals(reading.masks().fingerprint(event.to()))) {
          topics.putAll(keeper.ensure(List.of(event.to())));
        }
        shardKeys.forget(event.to(), batch);
        replaced.add(event.to());
        resyncs.start(topic(event.to()), namespace + " was renamed to it");
      } else if (reading.masks().isMasked(event.to())) {
        reading.masks().survey(true);
      }
    }
    if ((renamed || event.sort() == StreamEvent.Sort.DROP) && topics.containsKey(namespace)) {
      shardKeys.forget(namespace, batch);
      replaced.add(namespace);
      resyncs.start(topic(namespace), renamed ? "it was renamed away" : "it was dropped");
    }
  }

  private void resyncAll(ChangeStream.Break cause, Mark restart) {
    Instant reached = Instant.ofEpochSecond(mark.clusterTime() >>> 32);
    LOG.warn(
        switch (cause) {
          case HISTORY_LOST ->
              "The oplog no longer reaches back to {}, where capture was. Every collection gets a resync. A larger oplog prevents this, unless a shard was removed.";
          case WENT_BACK ->
              "MongoDB has gone back: it no longer has what capture had read by {}. Every collection gets a resync.";
        },
        reached);
    reading.masks().followUnseen(restart.clusterTime() - 1);
    reading.reads().seen(reading.mongo().now());
    ensureTopics(
        reading.mongo().collections(selection).stream().map(Catalog.Entry::namespace).toList());
    topics.values().forEach(topic -> resyncs.start(topic, "the change stream could not go on"));
  }

  private void readRequests() {
    long now = System.currentTimeMillis();
    if (now - requestsReadAt < REQUESTS_EVERY_MILLIS) {
      return;
    }
    requestsReadAt = now;
    reading
        .attempt()
        .control()
        .refresh()
        .all(Entries.REQUESTS)
        .forEach(
            (name, request) -> {
              Namespace namespace = Namespace.parse(name);
              if (selection.includes(namespace) && !request.equals(requests.put(name, request))) {
                ensureTopics(List.of(namespace));
                resyncs.request(topic(namespace), request);
              }
            });
  }

  private void ensureTopics(List<Namespace> collections) {
    List<Namespace> met = collections.stream().filter(name -> !topics.containsKey(name)).toList();
    if (!met.isEmpty()) {
      met.forEach(reading.masks()::current);
      for (TopicEntry topic : keeper.ensure(met).values()) {
        LOG.info("Capturing {} to the topic {}", topic.namespace(), topic.topic());
        follow(topic);
      }
    }
  }

  private void follow(TopicEntry topic) {
    Namespace namespace = topic.namespace();
    topics.put(namespace, topic);
    figures.follow(namespace, () -> resyncs.owedSinceMillis(namespace));
    Integer whole = reading.committed().whole().get(namespace.toString());
    if (resyncs.has(namespace) || Integer.valueOf(topic.generation()).equals(whole)) {
      return;
    }
    if (topic.needsResync()) {
      resyncs.start(topic, "its topic has a new generation");
    } else if (!reading.isPartial(topic) && reading.masks().of(namespace).isPresent()) {
      batch.note(Entries.WHOLE, namespace, topic.generation());
    }
  }

  private TopicEntry topic(Namespace namespace) {
    return Objects.requireNonNull(topics.get(namespace));
  }

  /** With no changes this is the heartbeat, which keeps an idle position inside the oplog. */
  private void emit() {
    Position position = mark.toPosition(noted.run(), selection, resyncs.progress());
    if (!position.equals(noted) || !batch.changes().isEmpty() || !batch.notes().isEmpty()) {
      batch.note(Entries.POSITION, Position.NAME, position);
      noted = position;
      resyncs.emitted(reading.outlet().emit(batch));
      batch = reading.newBatch();
    }
  }

  @Override
  public void close() {
    resyncs.close();
    stream.close();
  }
}
