package io.millrace.ops.verify;

import io.millrace.capture.mongo.Mongo;
import io.millrace.capture.mongo.Reads;
import io.millrace.capture.topics.Masks;
import io.millrace.load.Destination;
import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.column.Dates;
import io.millrace.load.table.Catalog;
import io.millrace.schemas.Namespace;
import io.millrace.schemas.Patience;
import io.millrace.schemas.control.ControlTopic;
import io.millrace.schemas.pipeline.Pipeline;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/** What a comparison works with. */
record Servers(
    Pipeline pipeline,
    Patience patience,
    Mongo mongo,
    ControlTopic control,
    ClickHouse clickHouse,
    Dates dates,
    CatchUp catchUp,
    Executor workers,
    Consumer<String> progress) {

  /** Nothing for a collection that waits for a decision about its masking. */
  Optional<Documents> documents(Namespace collection) {
    return Masks.recorded(pipeline.transforms(), control, collection, mongo.collection(collection))
        .map(
            mask ->
                new Documents(mongo, collection, mask, Reads.snapshotFilter(pipeline.source())));
  }

  Catalog.Found describe(Destination destination) {
    return patience.call(ClickHouse.SERVER, () -> new Catalog(clickHouse).describe(destination));
  }
}
