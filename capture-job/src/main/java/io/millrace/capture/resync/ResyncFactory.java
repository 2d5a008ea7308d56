package io.millrace.capture.resync;

import io.millrace.capture.mongo.CausalReader;
import io.millrace.capture.snapshot.SnapshotEmitter;
import io.millrace.runtime.config.SourceSettings;
import io.millrace.runtime.control.ResyncProgress;
import io.millrace.runtime.kafka.Brokers;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.registry.Subjects;
import io.millrace.schemas.event.Envelope;
import java.time.Clock;
import java.util.Set;

/** Puts a {@link Resync} together from its two phases. */
public record ResyncFactory(
    SourceSettings source,
    CausalReader reader,
    SnapshotEmitter emitter,
    Brokers brokers,
    Subjects subjects,
    Clock clock) {
  Resync create(TopicEntry topic, ResyncProgress progress) {
    return new Resync(source, reader, emitter, this::deletePhase, topic, progress);
  }

  private DeletePhase deletePhase(TopicEntry topic, Set<Envelope> justRead) {
    return new DeletePhase(
        source, reader, emitter, clock, topic, new LiveRecords(brokers, subjects, topic, justRead));
  }
}
