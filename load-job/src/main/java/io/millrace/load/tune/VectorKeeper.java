package io.millrace.load.tune;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.table.Ddl;
import io.millrace.load.table.DeletionVector;
import io.millrace.load.table.Table;
import io.millrace.load.table.TableCatalog;
import io.millrace.load.table.TableManager;
import java.util.List;
import java.util.stream.StreamSupport;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps up one table's {@link DeletionVector}. Each call is one attempt, which may take minutes.
 */
record VectorKeeper(ClickHouse clickHouse, TableManager tables, Table table) {
  private static final Logger LOG = LoggerFactory.getLogger(VectorKeeper.class);

  /** They take ClickHouse about 100 bytes of memory each. */
  private static final long MAX_SLICE_ROWS = 3_000_000;

  /** Their rows' offsets go into the text of a mutation. */
  private static final int MAX_RIVAL_DOCUMENTS = 100_000;

  /** An insert into several partitions can be seen half done. */
  private static final int AUDIT_ATTEMPTS = 3;

  /** Compares the documents that have unsettled rows, and records the result. */
  void round(long unsettled) {
    DeletionVector.storeHash(table).ifPresent(this::mutate);
    int slices = (int) (unsettled / MAX_SLICE_ROWS) + 1;
    for (int slice = 0; slice < slices; slice++) {
      compare(new DeletionVector.Slice(slice, slices));
    }
  }

  private void compare(DeletionVector.Slice slice) {
    List<JsonNode> parts = clickHouse.rows(vector().unsettledParts());
    if (parts.isEmpty()) {
      return;
    }
    List<DeletionVector.Rivals> rivals =
        clickHouse.rows(vector().rivals(slice, MAX_RIVAL_DOCUMENTS)).stream()
            .map(
                it ->
                    new DeletionVector.Rivals(
                        it.path("part").asText(),
                        numbers(it.path("losers")),
                        numbers(it.path("winners"))))
            .toList();
    // Past the limit, a row that is not listed may still have a rival.
    boolean complete =
        rivals.stream().mapToInt(it -> it.winners().size()).sum() < MAX_RIVAL_DOCUMENTS;
    List<String> compared =
        complete ? parts.stream().map(it -> it.path("part").asText()).toList() : List.of();
    mutate(vector().mark(rivals, slice, compared, parts.get(0).path("now").asLong()));
  }

  private static List<Long> numbers(JsonNode array) {
    return StreamSupport.stream(array.spliterator(), false).map(JsonNode::asLong).toList();
  }

  /**
   * Returns whether the vector gives what {@code FINAL} does, and else starts it afresh. A power
   * failure can undo one mutation and keep the next, and parts can be attached by hand.
   */
  boolean audit() {
    for (int attempt = 0; attempt < AUDIT_ATTEMPTS; attempt++) {
      if (clickHouse.rows(vector().audit()).get(0).path("agrees").asInt() == 1) {
        return true;
      }
    }
    LOG.warn(
        "The deletion vector of {} does not match its rows, and is made again",
        table.destination().name());
    use(false);
    mutate(DeletionVector.forget());
    return false;
  }

  void use(boolean used) {
    Table now = current();
    if (requireNonNull(now.stamp()).vector() != used) {
      tables.useVector(now, used);
      LOG.info(
          "Queries of {} now use {}",
          table.destination().name(),
          used ? "its deletion vector" : "FINAL");
    }
  }

  private void mutate(String change) {
    clickHouse.execute(new Ddl(null).mutate(current(), change));
  }

  /** The names of parts mean nothing in a table that has taken this one's place. */
  private Table current() {
    return new TableCatalog(clickHouse).current(table);
  }

  private DeletionVector vector() {
    return new DeletionVector(table.storage());
  }
}
