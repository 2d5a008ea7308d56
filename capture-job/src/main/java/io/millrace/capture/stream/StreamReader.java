package io.millrace.capture.stream;

import io.millrace.capture.change.BatchOutput;
import io.millrace.capture.change.ChangeBatch;
import io.millrace.capture.change.CommittedProgress;
import io.millrace.capture.mongo.CausalReader;
import io.millrace.capture.mongo.Mongo;
import io.millrace.capture.resync.ResyncScheduler;
import io.millrace.runtime.config.SourceSettings;
import io.millrace.runtime.control.Entries;
import io.millrace.runtime.control.Position;
import io.millrace.runtime.retry.Threads;
import io.millrace.schemas.names.Namespace;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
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
  private final SourceSettings source;
  private final Mongo mongo;
  private final PostImageLookup lookup;
  private final CollectionTracker collections;
  private final ResyncScheduler resyncs;
  private final StreamMonitor monitor;
  private final BatchOutput output;
  private final StreamPrefetcher stream;
  private ChangeBatch batch;
  private StreamOffset offset;
  private Position saved;

  public StreamReader(
      SourceSettings source,
      Mongo mongo,
      PostImageLookup lookup,
      CollectionTracker collections,
      ResyncScheduler resyncs,
      StreamMonitor monitor,
      BatchOutput output,
      CommittedProgress from) {
    this.source = source;
    this.mongo = mongo;
    this.lookup = lookup;
    this.collections = collections;
    this.resyncs = resyncs;
    this.monitor = monitor;
    this.output = output;
    saved = from.position();
    offset = StreamOffset.of(saved);
    stream = new StreamPrefetcher(new ChangeStream(mongo, source, saved));
    batch = output.newBatch();
    collections.start(from, batch);
  }

  /** Reads one batch of the stream, then takes one step of a resync. */
  public void step() {
    boolean resyncing = resyncs.isActive();
    ChangeStream.Poll poll = stream.poll(resyncing ? AWAIT_DURING_RESYNC : source.pollAwait());
    if (poll.broken() != null) {
      resyncAll(poll.broken(), poll.end());
    }
    List<StreamEvent> events = poll.events();
    boolean behind = events.size() >= Math.min(SMALL_BATCH, source.pollBatchSize());
    if (behind && !resyncing) {
      stream.start(source.pollAwait());
    }
    if (!events.isEmpty()) {
      lookup.seen(events.get(events.size() - 1).clusterTime());
    }
    for (int from = 0; from < events.size(); ) {
      int taken = take(events.subList(from, events.size()));
      from += taken;
      if (from < events.size()) {
        offset = offset.past(events.subList(from - taken, from));
        emit();
      }
    }
    offset = poll.end();
    collections.streamed(offset.clusterTime() - 1);
    monitor.polled(events, offset);
    collections.readRequests(batch);
    emit();
    if (resyncs.isActive()) {
      resyncs.step(batch, output, offset.clusterTime(), events.isEmpty());
      emit();
    } else if (!events.isEmpty() && !behind) {
      Threads.sleep(LINGER_MILLIS);
    }
  }

  /** Adds the first of the events to the batch, and returns how many that was. */
  private int take(List<StreamEvent> events) {
    if (!events.get(0).isOfADocument()) {
      collections.lifecycle(events.get(0), batch);
      return 1;
    }
    int count = 1;
    while (count < events.size() && events.get(count).isOfADocument()) {
      count++;
    }
    return CausalReader.takeWhatFits(events.subList(0, count), this::takeChanges);
  }

  /** Adds all the changes, or none if their documents are too large to look up at once. */
  private boolean takeChanges(List<StreamEvent> events) {
    Map<Namespace, PostImageLookup.Result> completed = new LinkedHashMap<>();
    long bytesLeft = CausalReader.MAX_LOOKUP_BYTES;
    for (Map.Entry<Namespace, PendingChanges> group : collections.group(events, batch).entrySet()) {
      Optional<PostImageLookup.Result> result = lookup.complete(group.getKey(), group.getValue());
      if (result.isEmpty() || bytesLeft < 0) {
        return false;
      }
      bytesLeft -= result.get().lookedUpBytes();
      completed.put(group.getKey(), result.get());
    }
    completed.forEach(
        (namespace, result) -> {
          if (result.mask().isPresent()) {
            batch.add(collections.topic(namespace), result.changes(), result.mask().get());
            resyncs.changed(namespace, result.changes());
          }
        });
    return true;
  }

  private void resyncAll(ChangeStream.Break cause, StreamOffset restart) {
    Instant reached = Instant.ofEpochSecond(offset.clusterTime() >>> 32);
    LOG.warn(
        switch (cause) {
          case HISTORY_LOST ->
              "The oplog no longer reaches back to {}, where capture was. Every collection gets a resync. A larger oplog prevents this, unless a shard was removed.";
          case WENT_BACK ->
              "MongoDB has gone back: it no longer has what capture had read by {}. Every collection gets a resync.";
        },
        reached);
    collections.skipped(restart.clusterTime() - 1);
    lookup.seen(mongo.now());
    collections.resyncAll(mongo.collections(source.selection()), batch);
  }

  /** With no changes this is the heartbeat, which keeps an idle position inside the oplog. */
  private void emit() {
    Position position = offset.toPosition(saved.run(), source.selection(), resyncs.progress());
    if (!position.equals(saved) || !batch.changes().isEmpty() || !batch.entries().isEmpty()) {
      batch.put(Entries.POSITION, Position.NAME, position);
      saved = position;
      resyncs.emitted(output.emit(batch));
      batch = output.newBatch();
    }
  }

  @Override
  public void close() {
    resyncs.close();
    stream.close();
  }
}
