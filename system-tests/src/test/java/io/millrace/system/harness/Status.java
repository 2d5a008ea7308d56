package io.millrace.system.harness;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;

/** What {@code status --json} printed. */
public record Status(JsonNode json) {

  public boolean healthy() {
    return json.path("healthy").asBoolean();
  }

  /** The state of {@code capture} or {@code load}: running, stuck or stopped. */
  public String state(String stage) {
    return json.path(stage).path("state").asText();
  }

  /** Why a stage is stuck; empty if it gives no reason. */
  public String problem(String stage) {
    return json.path(stage).path("problem").asText("");
  }

  public JsonNode of(Source source) {
    return json.path("collections")
        .valueStream()
        .filter(entry -> entry.path("collection").asText().equals(source.namespace()))
        .findFirst()
        .orElseThrow(() -> new AssertionError("No " + source.namespace() + " in " + json));
  }

  public List<String> errors(Source source) {
    return of(source).path("errors").valueStream().map(JsonNode::asText).toList();
  }

  public long misfits(Source source, String field) {
    return of(source).path("misfits").path(field).asLong();
  }
}
