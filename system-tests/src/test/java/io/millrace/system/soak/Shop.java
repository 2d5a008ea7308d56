package io.millrace.system.soak;

import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Source;
import io.millrace.system.harness.Table;
import java.util.List;

/**
 * The collections of a soak. The last three have no images, so their updates are looked up.
 *
 * @param accounts its table is sorted by a field that changes
 * @param ledger its table is partitioned by a field that changes; also loaded into {@code history}
 * @param carts dropped, and replaced by {@code drafts}
 * @param archive replaced by {@code carts}
 */
record Shop(
    Source accounts, Source ledger, Source carts, Source drafts, Source archive, Table history) {

  static Shop create(Pipeline pipeline) {
    return new Shop(
        pipeline.source("accounts").withImages(),
        pipeline.source("ledger").withImages(),
        pipeline.source("carts"),
        pipeline.source("drafts"),
        pipeline.source("archive"),
        pipeline.table("ledger_history"));
  }

  List<Source> all() {
    return List.of(accounts, carts, ledger, drafts, archive);
  }
}
