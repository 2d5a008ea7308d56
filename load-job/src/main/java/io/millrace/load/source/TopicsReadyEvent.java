package io.millrace.load.source;

import io.millrace.load.table.TopicReady;
import io.millrace.schemas.Json;
import java.util.Collection;
import java.util.List;
import org.apache.flink.api.connector.source.SourceEvent;

/** Carries {@link TopicReady} from the enumerator to a reader. */
record TopicsReadyEvent(String json) implements SourceEvent {
  static TopicsReadyEvent of(Collection<TopicReady> topics) {
    return new TopicsReadyEvent(Json.write(topics));
  }

  List<TopicReady> topics() {
    return List.of(Json.read(json, TopicReady[].class));
  }
}
