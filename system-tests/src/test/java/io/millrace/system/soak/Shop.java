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
 * @param prices its fields change their types; also loaded into {@code keptPrices}, which has to be
 *     copied for that
 */
record Shop(
    Source accounts,
    Source ledger,
    Source carts,
    Source drafts,
    Source archive,
    Source prices,
    Table history,
    Table keptPrices) {

  static Shop create(Pipeline pipeline) {
    return new Shop(
        pipeline.source("accounts").withImages(),
        pipeline.source("ledger").withImages(),
        pipeline.source("carts"),
        pipeline.source("drafts"),
        pipeline.source("archive"),
        pipeline.source("prices"),
        pipeline.table("ledger_history"),
        pipeline.table("prices_kept"));
  }

  /** Those that the workload writes to. */
  List<Source> all() {
    return List.of(accounts, carts, ledger, drafts, archive);
  }
}
