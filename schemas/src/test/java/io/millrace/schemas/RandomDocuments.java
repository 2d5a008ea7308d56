package io.millrace.schemas;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.bson.BsonArray;
import org.bson.BsonBinary;
import org.bson.BsonBoolean;
import org.bson.BsonDateTime;
import org.bson.BsonDbPointer;
import org.bson.BsonDecimal128;
import org.bson.BsonDocument;
import org.bson.BsonDouble;
import org.bson.BsonInt32;
import org.bson.BsonInt64;
import org.bson.BsonJavaScript;
import org.bson.BsonJavaScriptWithScope;
import org.bson.BsonMaxKey;
import org.bson.BsonMinKey;
import org.bson.BsonNull;
import org.bson.BsonObjectId;
import org.bson.BsonRegularExpression;
import org.bson.BsonString;
import org.bson.BsonSymbol;
import org.bson.BsonTimestamp;
import org.bson.BsonUndefined;
import org.bson.BsonValue;
import org.bson.types.Decimal128;
import org.bson.types.ObjectId;

/** Seeded documents whose fields mostly keep to one sort of value, and sometimes do not. */
public final class RandomDocuments {
  private static final List<String> NAMES =
      List.of(
          "a",
          "b",
          "c",
          "a.b",
          "unit-price",
          "unit_price",
          "3d",
          "名称",
          "",
          "$ref",
          "_extra",
          "_version",
          "null",
          "size",
          "it's `x`",
          "_x002E_");
  private static final List<String> TEXTS =
      List.of("", "plain", "größe 😀", "\0\"\\\n", "{\"$minKey\": 1}", "/a/i", "0".repeat(24));
  private static final List<Long> LONGS =
      List.of(0L, -1L, 1L << 31, 1L << 53, (1L << 53) + 1, Long.MIN_VALUE, Long.MAX_VALUE);
  private static final List<Double> DOUBLES =
      List.of(0.1, -0.0, 10.0, 4e25, 0x1p63, Double.MIN_VALUE, Double.NaN, -1 / 0.0);
  private static final List<String> DECIMALS =
      List.of(
          "19.99",
          "-0.00",
          "NaN",
          "Infinity",
          "1E+6000",
          "1E-19",
          "0E+100",
          "1E+20",
          "-7",
          "99999999999999999999.99999999999999",
          "0.1234567890123456789012345678901234");
  private static final List<Long> DATES =
      List.of(
          0L,
          -1L,
          -62_135_596_800_000L,
          -62_135_596_800_001L,
          253_402_300_799_999L,
          253_402_300_800_000L,
          Long.MIN_VALUE,
          Long.MAX_VALUE);
  private static final int SCALAR_SORTS = 14;

  private final Random random;
  private final Map<String, Integer> usualSorts = new HashMap<>();

  public RandomDocuments(long seed) {
    // The first numbers of neighbouring seeds would otherwise be alike.
    random = new Random(new Random(seed).nextLong());
  }

  /** A document with no {@code _id}. */
  public BsonDocument next() {
    return document("", 0);
  }

  public BsonValue value() {
    return value("", 1, random.nextInt(SCALAR_SORTS + 6));
  }

  private BsonDocument document(String path, int depth) {
    BsonDocument document = new BsonDocument();
    for (int left = random.nextInt(depth == 0 ? 10 : 4); left > 0; left--) {
      String name = pick(depth == 0 ? NAMES : NAMES.subList(depth * 3, depth * 3 + 4));
      document.put(name, field(path + "/" + name, depth + 1));
    }
    return document;
  }

  private BsonValue field(String path, int depth) {
    int any = random.nextInt(SCALAR_SORTS + (depth < 4 ? 9 : 0));
    int usual = usualSorts.computeIfAbsent(path, unused -> any);
    return switch (random.nextInt(12)) {
      case 0 -> BsonNull.VALUE;
      case 1 -> value(path, depth, any);
      case 2 -> value(path, depth, usual < 4 ? random.nextInt(4) : usual);
      default -> value(path, depth, usual);
    };
  }

  private BsonValue value(String path, int depth, int sort) {
    if (sort < SCALAR_SORTS) {
      return scalar(sort);
    }
    if (sort % 3 == 0) {
      return document(path, depth);
    }
    List<BsonValue> parts =
        Stream.generate(() -> field(path + "/*", depth + 1)).limit(random.nextInt(4)).toList();
    if (sort % 3 == 1) {
      return new BsonArray(parts);
    }
    BsonDocument map = new BsonDocument();
    parts.forEach(part -> map.put(Integer.toString(random.nextInt(10_000)), part));
    return map;
  }

  private BsonValue scalar(int sort) {
    boolean edge = random.nextInt(3) == 0;
    return switch (sort) {
      case 0 -> new BsonInt32(edge ? Integer.MIN_VALUE : random.nextInt());
      case 1 -> new BsonInt64(edge ? pick(LONGS) : anyLong());
      case 2 -> new BsonDouble(edge ? pick(DOUBLES) : random.nextGaussian() * anyLong());
      case 3 ->
          new BsonDecimal128(
              Decimal128.parse(edge ? pick(DECIMALS) : anyLong() + "E" + random.nextInt(-22, 4)));
      case 4 -> new BsonString(pick(TEXTS));
      case 5 -> new BsonObjectId(new ObjectId(bytes(12)));
      case 6 -> new BsonBinary((byte) 4, bytes(16));
      case 7 ->
          new BsonBinary(edge ? pick(List.of(2, 3, 5, 128)).byteValue() : 0, bytes(edge ? 16 : 3));
      case 8 -> BsonBoolean.valueOf(edge);
      case 9 -> new BsonDateTime(edge ? pick(DATES) : random.nextLong(1L << 41));
      case 10 -> new BsonTimestamp(random.nextInt(), edge ? random.nextInt() : 0);
      case 11 -> new BsonRegularExpression(pick(List.of("", "^a/b\\.")), edge ? "im" : "");
      case 12 -> edge ? new BsonSymbol(pick(TEXTS)) : new BsonJavaScript(pick(TEXTS));
      default ->
          pick(
              List.of(
                  new BsonMinKey(),
                  new BsonMaxKey(),
                  new BsonUndefined(),
                  new BsonDbPointer("db.c", new ObjectId(bytes(12))),
                  new BsonJavaScriptWithScope("x", BsonDocument.parse("{x: 1e300}"))));
    };
  }

  private long anyLong() {
    return random.nextLong() >> random.nextInt(64);
  }

  private byte[] bytes(int count) {
    byte[] bytes = new byte[count];
    random.nextBytes(bytes);
    return bytes;
  }

  private <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
