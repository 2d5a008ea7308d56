package io.millrace.ops.verify;

import io.millrace.capture.mask.MaskResolver;
import io.millrace.capture.mongo.CausalReader;
import io.millrace.capture.mongo.Mongo;
import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.column.Dates;
import io.millrace.load.table.Table;
import io.millrace.load.table.TableCatalog;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.retry.UnavailableException;
import io.millrace.schemas.names.Namespace;
import java.util.Optional;

/** Finds the two sides of a comparison as they are now: the documents, and the rows. */
record SideReader(
    Pipeline pipeline, Mongo mongo, ControlTopic control, ClickHouse clickHouse, Dates dates) {
  /** Nothing for a collection that waits for a decision about its masking. */
  Optional<Documents> documents(Namespace collection) {
    return MaskResolver.recorded(
            pipeline.transforms(), control, collection, mongo.collection(collection))
        .map(
            mask ->
                new Documents(
                    mongo, collection, mask, CausalReader.snapshotFilter(pipeline.source())));
  }

  ComparisonPass.Sides read(Pairing pairing) {
    Documents documents =
        documents(pairing.collection())
            .orElseThrow(() -> new UnavailableException("its masking has come into doubt"));
    TableCatalog.Found found =
        clickHouse.retry(() -> new TableCatalog(clickHouse).describe(pairing.destination()));
    Optional<Table> shown =
        found.table().filter(it -> it.isUsersOwn() || !found.view().columns().isEmpty());
    if (shown.isEmpty()) {
      return new ComparisonPass.Sides(documents, Optional.empty(), Optional.empty());
    }
    Table table = shown.get();
    RowCheck check =
        new RowCheck(table, table.isUsersOwn() ? table.columns() : found.view().columns(), dates);
    return new ComparisonPass.Sides(
        documents,
        Optional.of(new Rows(clickHouse, table, check, pairing)),
        Expiry.of(clickHouse, table, check));
  }
}
