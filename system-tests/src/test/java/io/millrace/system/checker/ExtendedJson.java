package io.millrace.system.checker;

import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.bson.json.JsonMode;
import org.bson.json.JsonWriterSettings;

/** Canonical Extended JSON for single values, which the driver handles only inside a document. */
final class ExtendedJson {
  private static final JsonWriterSettings CANONICAL =
      JsonWriterSettings.builder().outputMode(JsonMode.EXTENDED).build();
  private static final String OPENING = "{\"v\": ";

  private ExtendedJson() {}

  static String print(BsonValue value) {
    String wrapped = new BsonDocument("v", value).toJson(CANONICAL);
    return wrapped.substring(OPENING.length(), wrapped.length() - 1);
  }

  static BsonValue parse(String json) {
    return BsonDocument.parse(OPENING + json + "}").get("v");
  }
}
