package io.millrace.system.bench;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.LongStream;
import org.bson.BsonDocument;
import org.bson.BsonDouble;
import org.bson.RawBsonDocument;
import org.bson.codecs.BsonDocumentCodec;
import org.junit.jupiter.api.Test;

class OrdersTest {
  @Test
  void ordersAverageAbout450Bytes() {
    double bytes =
        Orders.range(0, 2_000).stream()
            .mapToInt(order -> order.getByteBuffer().remaining())
            .average()
            .orElseThrow();
    assertThat(bytes).isBetween(440.0, 460.0);
  }

  @Test
  void anOrderDependsOnlyOnItsNumber() {
    assertThat(Orders.range(5, 10).get(2).toJson())
        .isEqualTo(Orders.order(7).toJson())
        .isNotEqualTo(Orders.order(8).toJson());
  }

  @Test
  void idsAscendAsText() {
    assertThat(
            LongStream.of(0, 99, 100, 255, 256, 1 << 24, 999_999_999)
                .mapToObj(n -> Orders.id(n).toHexString()))
        .isSorted()
        .doesNotHaveDuplicates();
  }

  @Test
  void digestIgnoresOrderButNotANestedValue() {
    BsonDocument changed = Orders.order(1).decode(new BsonDocumentCodec());
    changed.getArray("items").get(0).asDocument().put("price", new BsonDouble(0.5));
    Digest digest = Digest.of(Orders.range(0, 2));

    assertThat(Digest.of(List.of(Orders.order(1), Orders.order(0)))).isEqualTo(digest);
    assertThat(
            Digest.of(
                List.of(Orders.order(0), new RawBsonDocument(changed, new BsonDocumentCodec()))))
        .isNotEqualTo(digest);
  }
}
