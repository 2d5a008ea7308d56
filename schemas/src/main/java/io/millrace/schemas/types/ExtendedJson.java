package io.millrace.schemas.types;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.millrace.schemas.Json;
import java.util.Map;
import java.util.Set;
import org.bson.BSONException;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.bson.json.JsonMode;
import org.bson.json.JsonParseException;
import org.bson.json.JsonWriterSettings;

/** Canonical Extended JSON, the format of {@code _extra}. */
public final class ExtendedJson {
  private static final JsonWriterSettings CANONICAL =
      JsonWriterSettings.builder().outputMode(JsonMode.EXTENDED).build();

  private static final Set<String> WRAPPERS =
      Set.of(
          "$oid",
          "$symbol",
          "$numberInt",
          "$numberLong",
          "$numberDouble",
          "$numberDecimal",
          "$binary",
          "$code",
          "$timestamp",
          "$regularExpression",
          "$dbPointer",
          "$date",
          "$minKey",
          "$maxKey",
          "$undefined");

  private ExtendedJson() {}

  public static String write(BsonValue value) {
    return write(value, CANONICAL);
  }

  public static String write(BsonValue value, JsonWriterSettings settings) {
    String wrapped = new BsonDocument("v", value).toJson(settings);
    return wrapped.substring("{\"v\": ".length(), wrapped.length() - 1);
  }

  /** Reads any value. An object that only looks like a typed value stays a document. */
  public static BsonValue read(String json) {
    return read(Json.tree(json));
  }

  /** Reads {@code _extra}, whose top level is a document whatever its keys. */
  public static BsonDocument readExtra(String extra) {
    return extra.isEmpty() ? new BsonDocument() : readFields(Json.tree(extra));
  }

  /** Adds misfits to {@code _extra}. What is there stays, since it is nearer the source. */
  public static String addToExtra(String extra, BsonDocument misfits) {
    if (extra.isEmpty()) {
      return write(misfits);
    }
    JsonNode merged = Json.tree(extra);
    addAbsent(merged, Json.tree(write(misfits)));
    return Json.write(merged);
  }

  /** A value with its misfits put back in their places. */
  public static BsonValue overlay(BsonValue typed, BsonValue misfits) {
    if (!typed.isDocument() || !misfits.isDocument()) {
      return misfits;
    }
    BsonDocument whole = new BsonDocument();
    whole.putAll(typed.asDocument());
    misfits.asDocument().forEach((name, value) -> whole.merge(name, value, ExtendedJson::overlay));
    return whole;
  }

  private static void addAbsent(JsonNode target, JsonNode more) {
    if (target instanceof ObjectNode object && !isWrapper(target) && !isWrapper(more)) {
      for (Map.Entry<String, JsonNode> field : more.properties()) {
        JsonNode present = object.putIfAbsent(field.getKey(), field.getValue());
        if (present != null) {
          addAbsent(present, field.getValue());
        }
      }
    }
  }

  private static boolean isWrapper(JsonNode node) {
    return node.isObject() && !node.isEmpty() && WRAPPERS.contains(node.fieldNames().next());
  }

  private static BsonValue read(JsonNode node) {
    if (node.isArray()) {
      BsonArray array = new BsonArray();
      node.forEach(element -> array.add(read(element)));
      return array;
    }
    if (node.isObject() && !isWrapper(node)) {
      return readFields(node);
    }
    try {
      return BsonDocument.parse("{\"v\": " + Json.write(node) + "}").values().iterator().next();
    } catch (JsonParseException | BSONException | IllegalArgumentException notTyped) {
      return readFields(node);
    }
  }

  private static BsonDocument readFields(JsonNode node) {
    BsonDocument document = new BsonDocument();
    node.properties().forEach(field -> document.put(field.getKey(), read(field.getValue())));
    return document;
  }
}
