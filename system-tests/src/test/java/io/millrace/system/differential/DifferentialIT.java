package io.millrace.system.differential;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Arrival;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Project;
import java.io.IOException;
import java.io.InputStream;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.bson.BsonDocument;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Plain SQL gives the answers that MongoDB's aggregations do. */
class DifferentialIT {
  private static final int SHOPS = Integer.getInteger("millrace.seeds", 2);
  private static final int QUESTIONS_OF_A_SHOP = 100;
  private static final List<String> COLLECTIONS =
      List.of("books", "countries-small", "grades", "products");

  @AutoClose private final Pipeline pipeline = new Pipeline("differential");
  private final Map<Integer, RandomShop> shops = new HashMap<>();

  @BeforeAll
  void start() {
    pipeline.source("customers").insert(0, RandomShop.CUSTOMERS, RandomShop::customer);
    pipeline.runAround(
        arrival ->
            seeds()
                .filter(seed -> (seed % 2 == 0) == (arrival == Arrival.SNAPSHOT))
                .forEach(
                    seed -> {
                      RandomShop shop = new RandomShop(seed);
                      shops.put(seed, shop);
                      pipeline.source(shop.orders()).insert(0, 300, shop::order);
                    }));
  }

  static IntStream seeds() {
    return IntStream.range(0, SHOPS);
  }

  @ParameterizedTest(name = "seed {0}")
  @MethodSource("seeds")
  void randomQuestionsOverRandomDocuments(int seed) {
    RandomShop shop = shops.get(seed);
    pipeline.source("customers").awaitLoaded();
    pipeline.source(shop.orders()).awaitLoaded();
    // A stream's first batch may be one document, whose types are then corrected.
    pipeline
        .table(shop.orders())
        .with("LIMIT 1")
        .awaitRows(
            "toTypeName(n), startsWith(toTypeName(tags), 'Array'), startsWith(toTypeName(items), 'Array')",
            "Nullable(Float64)|1|1");

    int answered = 0;
    for (int i = 0; i < QUESTIONS_OF_A_SHOP; i++) {
      answered += Math.min(1, shop.question().assertSameAnswer(pipeline));
    }

    assertThat(answered).as("questions that have rows").isGreaterThan(QUESTIONS_OF_A_SHOP / 2);
  }

  @Test
  void writtenQuestionsOverRealCollections() throws IOException {
    for (String name : COLLECTIONS) {
      pipeline.source(name).insert(Project.publicCollection(name));
    }
    List<BsonDocument> books = pipeline.source("books").documents();
    pipeline
        .source("numbered")
        .driver()
        .insertMany(books.stream().filter(it -> it.isNumber("_id")).toList());
    Stream.concat(COLLECTIONS.stream(), Stream.of("numbered"))
        .forEach(it -> pipeline.source(it).awaitLoaded());
    List<Question> questions;
    try (InputStream in = getClass().getResourceAsStream("/questions.txt")) {
      questions =
          new String(in.readAllBytes(), UTF_8)
              .lines()
              .filter(line -> !line.startsWith("#"))
              .map(line -> line.split(" \\| ", -1))
              .map(it -> new Question(it[0], it[1], it[2]))
              .toList();
    }

    pipeline.await(
        "every answer",
        () ->
            assertThat(questions)
                .hasSizeGreaterThan(60)
                .allSatisfy(
                    it -> assertThat(it.assertSameAnswer(pipeline)).as("%s", it).isPositive()));
  }
}
