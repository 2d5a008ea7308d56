package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.MongoException;
import io.millrace.system.harness.Arrival;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Project;
import io.millrace.system.harness.Source;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.bson.Document;
import org.bson.RawBsonDocument;
import org.bson.codecs.BsonDocumentCodec;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** MongoDB's BSON corpus and four real collections, read back from ClickHouse value for value. */
class PublicDataIT {
  private static final int CORPUS_CASES = 728;
  private static final Map<String, Integer> COLLECTIONS =
      Map.of("books", 431, "countries-small", 248, "grades", 280, "products", 11);

  /** By file and position. The one refusal is a binary of subtype 7 that is no valid column. */
  private static final List<String> REFUSED = List.of("binary 10");

  private record CorpusCase(String name, String file, BsonDocument document) {}

  @AutoClose private final Pipeline pipeline = new Pipeline("public");
  private final Map<String, List<String>> refusals = new HashMap<>();

  @BeforeAll
  void start() throws IOException {
    Path data = Project.publicData();
    List<CorpusCase> corpus = readCorpus(data.resolve("bson-corpus.jsonl"));
    Map<String, String[]> collections = new HashMap<>();
    for (String name : COLLECTIONS.keySet()) {
      collections.put(name, Project.publicCollection(name));
    }
    pipeline.runAround(
        arrival -> {
          // As they are, the cases fight over a few field names, which tries the misfit rules.
          // Each under its file's name, they get typed columns.
          insert(pipeline.source("mixed", arrival), corpus, one -> one.document().clone());
          insert(
              pipeline.source("typed", arrival),
              corpus,
              one -> new BsonDocument(one.file(), one.document()));
          collections.forEach((name, lines) -> pipeline.source(name, arrival).insert(lines));
        });
  }

  private static List<CorpusCase> readCorpus(Path file) throws IOException {
    Map<String, Integer> seen = new HashMap<>();
    List<CorpusCase> cases = new ArrayList<>();
    for (String line : Files.readAllLines(file)) {
      Document entry = Document.parse(line);
      String group = entry.getString("file");
      byte[] bson = HexFormat.of().parseHex(entry.getString("canonical_bson"));
      BsonDocument document = new RawBsonDocument(bson).decode(new BsonDocumentCodec());
      cases.add(new CorpusCase(group + " " + seen.merge(group, 1, Integer::sum), group, document));
    }
    assertThat(cases).hasSize(CORPUS_CASES);
    return cases;
  }

  private void insert(
      Source source, List<CorpusCase> corpus, Function<CorpusCase, BsonDocument> shape) {
    List<String> refused = new ArrayList<>();
    for (CorpusCase one : corpus) {
      try {
        source.driver().insertOne(shape.apply(one).append("_id", new BsonString(one.name())));
      } catch (MongoException e) {
        refused.add(one.name());
      }
    }
    refusals.put(source.name(), refused);
  }

  @ParameterizedTest
  @CsvSource({"mixed, SNAPSHOT", "mixed, STREAM", "typed, SNAPSHOT", "typed, STREAM"})
  void everyCorpusCaseThatMongoDbStoresIsReadBack(String shape, Arrival arrival) {
    Source corpus = pipeline.source(shape, arrival);
    assertThat(refusals.get(corpus.name())).isEqualTo(REFUSED);

    corpus.awaitLoaded();

    assertThat(corpus.table().count()).isEqualTo(CORPUS_CASES - REFUSED.size());
  }

  @ParameterizedTest
  @EnumSource
  void realCollectionsAreReadBack(Arrival arrival) {
    COLLECTIONS.forEach(
        (name, documents) -> {
          Source collection = pipeline.source(name, arrival);
          collection.awaitLoaded();
          assertThat(collection.table().count()).as(name).isEqualTo(documents.longValue());
        });
  }

  @ParameterizedTest
  @EnumSource
  void realCollectionsGetColumnsAnAnalystCanQuery(Arrival arrival) {
    pipeline
        .source("books", arrival)
        .table()
        .whereId(1)
        .awaitRows(
            "title, pageCount, publishedDate", "Unlocking Android|416|2009-04-01 07:00:00.000");
    pipeline
        .source("countries-small", arrival)
        .table()
        .with("WHERE cca2 = 'AD'")
        .awaitRows("name.common, borders", "Andorra|['FRA','ESP']");
  }
}
