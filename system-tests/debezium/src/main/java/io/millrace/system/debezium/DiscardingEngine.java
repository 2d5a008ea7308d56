package io.millrace.system.debezium;

import io.debezium.embedded.Connect;
import io.debezium.engine.DebeziumEngine;
import java.util.Properties;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Debezium's snapshot at its cheapest: the records are counted, and neither serialized nor sent.
 *
 * <p>Arguments: MongoDB's URI, {@code database.collection}, and the count at which to say so.
 */
public final class DiscardingEngine {
  private DiscardingEngine() {}

  public static void main(String[] args) {
    Properties settings = new Properties();
    settings.setProperty("name", "bench");
    settings.setProperty("topic.prefix", "bench");
    settings.setProperty("connector.class", "io.debezium.connector.mongodb.MongoDbConnector");
    settings.setProperty(
        "offset.storage", "org.apache.kafka.connect.storage.MemoryOffsetBackingStore");
    settings.setProperty("mongodb.connection.string", args[0]);
    settings.setProperty("collection.include.list", args[1]);
    long expected = Long.parseLong(args[2]);
    AtomicLong seen = new AtomicLong();
    DebeziumEngine.create(Connect.class)
        .using(settings)
        .notifying(
            (records, committer) -> {
              if (seen.addAndGet(records.size()) == expected) {
                System.out.println("Discarded " + expected);
              }
              committer.markBatchFinished();
            })
        .using(
            (success, message, failure) -> {
              System.err.println(message);
              Runtime.getRuntime().halt(1);
            })
        .build()
        .run();
  }
}
