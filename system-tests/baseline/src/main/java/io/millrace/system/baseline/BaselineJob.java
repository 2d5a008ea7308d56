package io.millrace.system.baseline;

import com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.cdc.connectors.base.options.StartupOptions;
import org.apache.flink.cdc.connectors.mongodb.source.MongoDBSource;
import org.apache.flink.cdc.debezium.JsonDebeziumDeserializationSchema;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.connector.jdbc.JdbcConnectionOptions;
import org.apache.flink.connector.jdbc.JdbcExecutionOptions;
import org.apache.flink.connector.jdbc.core.datastream.sink.JdbcSink;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * What a user would write without Millrace: MongoDB straight into ClickHouse, with stock parts.
 *
 * <p>Arguments: MongoDB's host and port, the database, the collection, ClickHouse's JDBC URL, and
 * either {@code snapshot} or the epoch milliseconds at which to start the stream.
 */
public final class BaselineJob {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final String LOOPBACK = "127.0.0.1";
  private static final int BATCH_ROWS = 2_000;
  private static final int FLUSH_MILLIS = 500;
  private static final int CHECKPOINT_MILLIS = 3_000;

  private BaselineJob() {}

  public static void main(String[] args) throws Exception {
    boolean snapshot = args[4].equals("snapshot");
    MongoDBSource<String> source =
        MongoDBSource.<String>builder()
            .hosts(args[0])
            .databaseList(args[1])
            .collectionList(args[1] + "." + args[2])
            .startupOptions(
                snapshot
                    ? StartupOptions.initial()
                    : StartupOptions.timestamp(Long.parseLong(args[4])))
            .scanFullChangelog(true)
            .deserializer(new JsonDebeziumDeserializationSchema())
            .build();

    StreamExecutionEnvironment env =
        StreamExecutionEnvironment.createLocalEnvironment(snapshot ? 2 : 1, flinkSettings());
    env.enableCheckpointing(CHECKPOINT_MILLIS);
    // Otherwise each row would be copied between chained operators, which a careful user avoids.
    env.getConfig().enableObjectReuse();
    env.fromSource(source, WatermarkStrategy.noWatermarks(), "mongodb")
        .map(event -> OrderRow.of(JSON.readTree(JSON.readTree(event).get("fullDocument").asText())))
        .sinkTo(sink(args[3]));
    env.execute("baseline");
  }

  private static JdbcSink<OrderRow> sink(String url) {
    return JdbcSink.<OrderRow>builder()
        .withQueryStatement(OrderRow.INSERT, (statement, row) -> row.bind(statement))
        .withExecutionOptions(
            JdbcExecutionOptions.builder()
                .withBatchSize(BATCH_ROWS)
                .withBatchIntervalMs(FLUSH_MILLIS)
                .build())
        .buildAtLeastOnce(
            new JdbcConnectionOptions.JdbcConnectionOptionsBuilder()
                .withDriverName("com.clickhouse.jdbc.ClickHouseDriver")
                .withUrl(url)
                .withUsername("default")
                .withPassword("")
                .build());
  }

  private static Configuration flinkSettings() {
    Configuration config = new Configuration();
    config.set(JobManagerOptions.BIND_HOST, LOOPBACK);
    config.set(TaskManagerOptions.BIND_HOST, LOOPBACK);
    config.set(RestOptions.BIND_ADDRESS, LOOPBACK);
    // A restart would be timed as slowness.
    config.set(RestartStrategyOptions.RESTART_STRATEGY, "none");
    return config;
  }
}
