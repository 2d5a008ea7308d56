package io.millrace.schemas.types;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.millrace.schemas.Json;
import io.millrace.schemas.binary.BsonCursor;
import io.millrace.schemas.names.Names;
import java.util.Map;
import java.util.Set;
import org.bson.BSONException;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;
import org.bson.json.JsonMode;
import org.bson.json.JsonParseException;
import org.bson.json.JsonWriterSettings;
import org.jspecify.annotations.Nullable;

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
    if (isPacked(extra)) {
      BsonDocument fields =
          BsonCursor.decode(BsonCursor.fromBase64(extra.substring(1, extra.length() - 1)));
      fields.remove(Names.ID);
      return fields;
    }
    return extra.isEmpty() ? new BsonDocument() : readFields(Json.tree(extra));
  }

  /** The {@code _extra} of a document too large for any other: a JSON string of its BSON. */
  public static String pack(RawBsonDocument document) {
    return '"' + BsonCursor.toBase64(document) + '"';
  }

  public static boolean isPacked(String extra) {
    return extra.startsWith("\"");
  }

  /** Adds misfits to {@code _extra}. What is there stays, since it is nearer the source. */
  public static String addToExtra(String extra, BsonDocument misfits) {
    if (extra.isEmpty()) {
      return write(misfits);
    }
    if (isPacked(extra)) {
      return extra;
    }
    ObjectNode merged = Json.read(extra, ObjectNode.class);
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

  private static void addAbsent(ObjectNode target, JsonNode more) {
    for (Map.Entry<String, JsonNode> field : more.properties()) {
      if (target.putIfAbsent(field.getKey(), field.getValue()) instanceof ObjectNode present
          && typed(present) == null
          && typed(field.getValue()) == null) {
        addAbsent(present, field.getValue());
      }
    }
  }

  private static BsonValue read(JsonNode node) {
    if (node.isArray()) {
      BsonArray array = new BsonArray();
      node.forEach(element -> array.add(read(element)));
      return array;
    }
    if (node.isTextual()) {
      return new BsonString(node.textValue());
    }
    if (!node.isObject()) {
      return parse(node);
    }
    BsonValue typed = typed(node);
    return typed == null ? readFields(node) : typed;
  }

  /** The value that an object is the canonical form of, such as a date; nothing for a document. */
  private static @Nullable BsonValue typed(JsonNode node) {
    if (!node.isObject() || node.isEmpty() || !WRAPPERS.contains(node.fieldNames().next())) {
      return null;
    }
    try {
      BsonValue value = parse(node);
      // The driver also takes relaxed forms, which we never write. Only doubles have two spellings.
      boolean canonical =
          value.isDouble() || value.isJavaScriptWithScope() || Json.tree(write(value)).equals(node);
      return canonical && !value.isDocument() ? value : null;
    } catch (JsonParseException | BSONException | IllegalArgumentException notTyped) {
      return null;
    }
  }

  private static BsonValue parse(JsonNode node) {
    return BsonDocument.parse("{\"v\": " + Json.write(node) + "}").values().iterator().next();
  }

  private static BsonDocument readFields(JsonNode node) {
    BsonDocument document = new BsonDocument();
    node.properties().forEach(field -> document.put(field.getKey(), read(field.getValue())));
    return document;
  }
}
