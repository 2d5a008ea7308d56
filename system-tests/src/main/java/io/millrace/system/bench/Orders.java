package io.millrace.system.bench;

import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.LongStream;
import org.bson.BsonBinaryWriter;
import org.bson.RawBsonDocument;
import org.bson.io.BasicOutputBuffer;
import org.bson.types.Decimal128;
import org.bson.types.ObjectId;

/** The seeded orders. Each is a function of its number, and ids ascend with the numbers. */
final class Orders {
  private static final long SEED = 20_240_101;
  private static final int FIRST_SECOND = 1_704_067_200;
  private static final int SECONDS_APART = 6;
  private static final int USUAL_BYTES = 640;
  private static final List<String> STATUSES = List.of("new", "paid", "packed", "cancelled");
  private static final List<String> CHANNELS = List.of("web", "mobile", "store", "marketplace");
  private static final List<String> TAGS =
      List.of("sale", "express", "fragile", "bulk", "returning", "coupon", "weekend");
  private static final List<String> STREETS =
      List.of("Mill Lane", "Harbour Road", "Station Street", "Orchard Way", "Canal Side");
  private static final List<String> CITIES =
      List.of("Lisbon", "München", "Osaka", "Nairobi", "Toronto", "São Paulo", "Pune", "Leeds");
  private static final List<String> COUNTRIES =
      List.of("PT", "DE", "JP", "KE", "CA", "BR", "IN", "GB");
  private static final List<String> NOTES =
      List.of("Leave at the door", "Ring twice", "Call before delivery", "No plastic, please");

  private Orders() {}

  static List<RawBsonDocument> range(long from, long until) {
    return LongStream.range(from, until).mapToObj(Orders::order).toList();
  }

  static ObjectId id(long number) {
    int second = FIRST_SECOND + (int) (number * SECONDS_APART);
    return new ObjectId(ByteBuffer.allocate(12).putInt(second).putLong(number).array());
  }

  static RawBsonDocument order(long number) {
    SplittableRandom random = new SplittableRandom(SEED + number);
    BasicOutputBuffer bytes = new BasicOutputBuffer(USUAL_BYTES);
    BsonBinaryWriter out = new BsonBinaryWriter(bytes);
    ObjectId id = id(number);
    out.writeStartDocument();
    out.writeObjectId("_id", id);
    out.writeInt64("number", number);
    out.writeString("customer", "customer-" + random.nextInt(200_000));
    out.writeString("status", pick(STATUSES, random));
    out.writeString("channel", pick(CHANNELS, random));
    out.writeString("note", pick(NOTES, random));
    out.writeDecimal128("total", new Decimal128(BigDecimal.valueOf(random.nextInt(100_000), 2)));
    out.writeBoolean("gift", random.nextInt(10) == 0);
    out.writeDateTime("created_at", id.getTimestamp() * 1000L + random.nextInt(1000));
    out.writeStartArray("tags");
    out.writeString(pick(TAGS, random));
    out.writeString(pick(TAGS, random));
    out.writeEndArray();
    writeAddress(out, random);
    writeItems(out, random);
    out.writeEndDocument();
    return new RawBsonDocument(bytes.getInternalBuffer(), 0, bytes.getSize());
  }

  private static void writeAddress(BsonBinaryWriter out, SplittableRandom random) {
    int city = random.nextInt(CITIES.size());
    out.writeStartDocument("address");
    out.writeString("street", random.nextInt(1, 1000) + " " + pick(STREETS, random));
    out.writeString("city", CITIES.get(city));
    out.writeString("country", COUNTRIES.get(city));
    out.writeEndDocument();
  }

  private static void writeItems(BsonBinaryWriter out, SplittableRandom random) {
    out.writeStartArray("items");
    for (int left = random.nextInt(1, 5); left > 0; left--) {
      out.writeStartDocument();
      out.writeString("sku", "SKU-" + random.nextInt(10_000, 100_000));
      out.writeInt32("quantity", random.nextInt(1, 10));
      out.writeDouble("price", random.nextInt(100, 20_000) / 100.0);
      out.writeEndDocument();
    }
    out.writeEndArray();
  }

  private static String pick(List<String> words, SplittableRandom random) {
    return words.get(random.nextInt(words.size()));
  }
}
