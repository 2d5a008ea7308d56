package io.millrace.system.checker;

import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.bson.BsonDocument;
import org.bson.BsonNull;
import org.bson.BsonValue;

/**
 * A {@code WHERE} clause, and the documents that it should show. ClickHouse skips data by the
 * columns of a table's keys, so a table that is right as a whole can still be wrong under one.
 */
public record Filter(String where, Predicate<BsonDocument> matches) {

  /** For each of these values of a whole number: that value, all below it, and all from it on. */
  public static Stream<Filter> ranges(String field, IntStream values) {
    return values
        .boxed()
        .flatMap(
            value ->
                ranges(
                    field,
                    value.toString(),
                    it ->
                        it.isNumber()
                            ? Optional.of(Integer.compare(it.asNumber().intValue(), value))
                            : Optional.empty()));
  }

  /** The same for text. */
  public static Stream<Filter> ranges(String field, String... values) {
    return Stream.of(values)
        .flatMap(
            value ->
                ranges(
                    field, "'" + value + "'", it -> textOf(it).map(text -> text.compareTo(value))));
  }

  private static Stream<Filter> ranges(
      String field, String literal, Function<BsonValue, Optional<Integer>> order) {
    Map<String, IntPredicate> operators =
        Map.of("=", it -> it == 0, "<", it -> it < 0, ">=", it -> it >= 0);
    return operators.entrySet().stream()
        .map(
            operator ->
                new Filter(
                    "WHERE %s %s %s".formatted(field, operator.getKey(), literal),
                    document ->
                        order
                            .apply(document.get(field, BsonNull.VALUE))
                            .filter(operator.getValue()::test)
                            .isPresent()));
  }

  private static Optional<String> textOf(BsonValue value) {

    return value.isString() ? Optional.of(value.asString().getValue()) : Optional.empty();
  }
}
