package io.millrace.system.harness;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import java.util.List;
import org.apache.avro.Schema;

/** The schema registry, as a stock consumer sees it: through the Confluent-compatible API. */
public record Registry(String url) {

  public Schema schema(int id) {
    return new Schema.Parser().parse(get("/schemas/ids/" + id).path("schema").asText());
  }

  public List<String> subjects() {
    return get("/subjects").valueStream().map(JsonNode::asText).toList();
  }

  /** The text of each version of a subject, oldest first. */
  public List<String> versions(String subject) {
    String versions = "/subjects/" + subject + "/versions";
    return get(versions)
        .valueStream()
        .map(version -> get(versions + "/" + version.asInt()).path("schema").asText())
        .toList();
  }

  public String compatibility(String subject) {
    return get("/config/" + subject).path("compatibilityLevel").asText();
  }

  /** Registers a schema, as another application would. */
  public void register(String subject, String schema) {
    Http.post(
        api("/subjects/" + subject + "/versions"),
        "application/vnd.schemaregistry.v1+json",
        JsonNodeFactory.instance.objectNode().put("schema", schema).toString());
  }

  public void delete(String subject) {
    Http.delete(api("/subjects/" + subject));
    Http.delete(api("/subjects/" + subject + "?permanent=true"));
  }

  private JsonNode get(String path) {
    return Http.get(api(path));
  }

  private String api(String path) {
    return url + "/apis/ccompat/v7" + path;
  }
}
