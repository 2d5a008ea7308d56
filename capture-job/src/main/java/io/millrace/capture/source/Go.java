package io.millrace.capture.source;

import io.millrace.capture.read.Committed;
import io.millrace.schemas.Json;
import org.apache.flink.api.connector.source.SourceEvent;

/** Tells a reader that start-up is over, and where to go on from. */
record Go(String json) implements SourceEvent {
  static Go from(Committed committed) {
    return new Go(Json.write(committed));
  }

  Committed committed() {
    return Json.read(json, Committed.class);
  }
}
