package io.millrace.ops.verify;

import io.millrace.capture.mongo.Mongo;
import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.repair.Replay;
import io.millrace.load.route.Destination;
import io.millrace.load.table.DeleteMarkers;
import io.millrace.load.table.Table;
import io.millrace.load.table.TableCatalog;
import io.millrace.ops.resync.ResyncRequest;
import io.millrace.runtime.config.Pipeline;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.names.Names;
import io.millrace.schemas.names.Namespace;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** The two cures. Each returns the feeds that it has treated, and says why if it cannot. */
record Repair(
    Pipeline pipeline,
    Mongo mongo,
    ClickHouse clickHouse,
    CatchUp catchUp,
    Consumer<String> progress) {
  /** Rebuilds each table that holds nothing but its topics. Others can only be added to. */
  List<Pairing> fromKafka(List<Pairing> wrong) {
    List<Pairing> treated = new ArrayList<>();
    for (Destination destination : wrong.stream().map(Pairing::destination).distinct().toList()) {
      Optional<Table> table = new TableCatalog(clickHouse).find(destination, destination.storage());
      if (table.map(Table::isMirror).orElse(true) && replay(destination, table)) {
        wrong.stream()
            .filter(pairing -> pairing.destination().equals(destination))
            .forEach(treated::add);
      }
    }
    return treated;
  }

  List<Pairing> fromMongoDb(List<Pairing> wrong) {
    List<Namespace> collections = wrong.stream().map(Pairing::collection).distinct().toList();
    if (collections.isEmpty()) {
      return List.of();
    }
    collections.forEach(name -> progress.accept("Asking for a resync of " + name));
    try {
      new ResyncRequest(pipeline, progress).run(collections);
    } catch (MillraceException e) {
      progress.accept(String.valueOf(e.getMessage()));
      return List.of();
    }
    long moment = mongo.now();
    collections.forEach(name -> catchUp.await(name, moment));
    return wrong;
  }

  private boolean replay(Destination destination, Optional<Table> table) {
    progress.accept("Replaying %s from Kafka".formatted(destination.name()));
    try {
      // A replay refuses to lose rows that may be another pipeline's. These are no pipeline's.
      table
          .map(it -> new DeleteMarkers(it).mark(Names.SOURCE + " = ''"))
          .ifPresent(clickHouse::executeWithRetry);
      Replay.run(pipeline, destination.name(), null, Replay.Progress.NONE);
      return true;
    } catch (MillraceException e) {
      progress.accept(String.valueOf(e.getMessage()));
      return false;
    }
  }
}
