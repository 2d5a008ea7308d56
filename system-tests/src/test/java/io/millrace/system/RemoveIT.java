package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Source;
import io.millrace.system.harness.Table;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** What the file no longer selects is left alone by load, and {@code remove} takes it away. */
class RemoveIT {
  @AutoClose private final Pipeline pipeline = new Pipeline("remove");
  private final Source kept = pipeline.source("kept").insert("{_id: 1}");
  private final Source old = pipeline.source("old").insert("{_id: 2}");
  private final Source scratch = pipeline.source("out_1").insert("{_id: 3}");
  private final Table both = pipeline.table("both");
  private final Table own = pipeline.table("own");

  private String remove(int status, String... arguments) {
    return pipeline.start("remove", arguments).awaitExit(status).output();
  }

  private List<String> tables() {
    return pipeline
        .clickHouse()
        .rows("SELECT name FROM system.tables WHERE database = '" + pipeline.name() + "'");
  }

  private List<String> subjects(Source source) {
    return pipeline.registry().subjects().stream()
        .filter(it -> it.startsWith(source.topic().name()))
        .toList();
  }

  @Test
  void takesAwayWhatMillraceMadeAndNothingElse() {
    own.create("(_id String) ENGINE = MergeTree ORDER BY _id");
    pipeline
        .file()
        .route(kept)
        .route(old)
        .route(kept.namespace(), both)
        .route(old.namespace(), both)
        .route(old.namespace(), own, "deletes: ignore");
    Job first = pipeline.run();
    pipeline.awaitCaptured();
    both.awaitIds("1", "2");
    scratch.awaitLoaded();
    pipeline.table("backup__rows").create("AS " + old.table().storage().sql());
    String strangers = pipeline.name() + "." + pipeline.name() + ".strangers";
    pipeline.kafka().createCompacted(strangers, 1);
    assertThat(remove(1, old.namespace(), "--yes"))
        .contains("the capture job still uses " + old.namespace());
    scratch.driver().drop();
    scratch.table().awaitCount(0);
    first.stop();

    pipeline.file().source("collection", "[kept, pulse, 'out_.*']");
    old.table().drop();
    Job capture = pipeline.capture();
    pipeline.awaitCaptured();
    // A file with no source: follows what capture selects.
    Job load = pipeline.start(pipeline.file().copy().without("source"), "load");
    kept.insert("{_id: 4}").awaitLoaded();
    assertThat(old.table().exists()).isFalse();

    assertThat(remove(0, old.namespace()))
        .contains(
            "table    " + old.table().routedName(),
            "topic    " + old.topic().name(),
            "Nothing was deleted");
    assertThat(subjects(old)).hasSize(2);
    remove(0, old.namespace(), "--yes");
    assertThat(subjects(old)).isEmpty();
    assertThat(both.rows("_id")).containsExactlyInAnyOrder("1", "4");
    kept.insert("{_id: 5}").awaitLoaded();
    assertThat(remove(1, "--yes")).contains("still uses this pipeline");
    capture.stop();
    load.stop();

    assertThat(remove(0, "--gone", "--yes"))
        .contains(scratch.topic().name())
        .doesNotContain(kept.topic().name());
    assertThat(pipeline.controlEntries().keySet())
        .filteredOn(key -> key.contains("out_1"))
        .containsExactly("removed/" + scratch.namespace());

    // What is selected again starts anew, and what has gone stays away.
    pipeline.file().source("collection", "'.*'");
    Job again = pipeline.run();
    old.awaitLoaded();
    both.awaitIds("1", "2", "4", "5");
    again.stop();
    assertThat(pipeline.kafka().topics(scratch.topic().name())).isEmpty();

    remove(0, "--yes");
    assertThat(tables()).containsExactlyInAnyOrder("own", "backup__rows");
    pipeline.await(
        "the topics to go",
        () -> assertThat(pipeline.kafka().topics(pipeline.name())).containsExactly(strangers));
    assertThat(subjects(kept)).isEmpty();
    assertThat(kept.documents()).hasSize(3);
  }
}
