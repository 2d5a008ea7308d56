package io.millrace.capture.source;

import io.millrace.capture.change.CommittedProgress;
import io.millrace.schemas.Json;
import org.apache.flink.api.connector.source.SourceEvent;

/** Tells a reader that start-up is over, and where to go on from. */
record StartEvent(String json) implements SourceEvent {
  static StartEvent from(CommittedProgress committed) {
    return new StartEvent(Json.write(committed));
  }

  CommittedProgress committed() {
    return Json.read(json, CommittedProgress.class);
  }
}
