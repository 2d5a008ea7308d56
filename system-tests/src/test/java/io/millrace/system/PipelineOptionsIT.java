package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Source;
import io.millrace.system.harness.Table;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Options that apply to a whole pipeline: frozen tables, a zone, a snapshot filter, a prefix. */
class PipelineOptionsIT {
  @AutoClose private final Pipeline pipeline = new Pipeline("options");
  private final Source frozen = pipeline.source("frozen");
  private final Source filtered = pipeline.source("filtered");
  private final Source dated = pipeline.source("dated");
  private Job run;

  @BeforeAll
  void start() {
    frozen.insert("{_id: 1, qty: 1, address: {city: 'Oslo'}}");
    filtered.insert("{_id: 1, archived: true}", "{_id: 2, archived: false}");
    dated.insert("{_id: 1, at: ISODate('2024-03-01T16:30:00.250Z')}");
    pipeline
        .file()
        .source(
            "initial.snapshotting.pipeline", "'[{\"$match\": {\"archived\": {\"$ne\": true}}}]'")
        .source("scan.incremental.snapshot.backfill.skip", true)
        .kafka("delivery", "at-least-once")
        .kafka("topic.properties", "{min.compaction.lag.ms: 60000}")
        .sink("table.prefix", "ods_")
        .pipeline("schema.change.behavior", "ignore")
        .pipeline("local-time-zone", "Asia/Shanghai")
        .route(dated);
    run = pipeline.run();
    pipeline.awaitCaptured();
  }

  @Test
  void frozenTableKeepsItsColumnsAndLosesNoValue() {
    Table table = pipeline.table("ods_frozen");
    table.awaitEqualTo(frozen);
    String definition = table.storage().property("create_table_query");

    frozen.insert("{_id: 2, qty: 2.5, coupon: 'spring', address: {city: 'Bergen', zip: '5003'}}");

    table.awaitEqualTo(frozen);
    assertThat(table.storage().property("create_table_query")).isEqualTo(definition);
    assertThat(table.whereId(2).rows("address.city, JSONExtractString(_extra, 'coupon')"))
        .containsExactly("Bergen|spring");
  }

  @Test
  void datesShowInTheLocalZoneAndStayTheSameInstant() {
    dated.awaitLoaded();

    assertThat(dated.table().typeOf("at")).isEqualTo("Nullable(DateTime64(3, 'Asia/Shanghai'))");
    assertThat(dated.table().rows("at")).containsExactly("2024-03-02 00:30:00.250");
  }

  @Test
  void explicitRouteBeatsThePrefix() {
    dated.table().awaitIds("1");

    assertThat(pipeline.table("ods_dated").exists()).isFalse();
  }

  @Test
  void filterLimitsOnlyTheSnapshotAndVerifyKnowsIt() {
    filtered.insert("{_id: 3, archived: true}");

    pipeline.table("ods_filtered").awaitIds("2", "3");

    pipeline.start("verify", filtered.namespace()).awaitExit(0);
  }

  @Test
  void topicPropertiesOverrideTheDefaults() {
    assertThat(pipeline.kafka().setting(dated.topic().name(), "min.compaction.lag.ms"))
        .isEqualTo("60000");
  }

  @Test
  void connectorOptionWithNoMeaningHereGetsANotice() {
    assertThat(run.output()).contains("scan.incremental.snapshot.backfill.skip has no effect");
  }
}
