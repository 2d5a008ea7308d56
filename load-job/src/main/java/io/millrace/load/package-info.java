/**
 * Kafka to ClickHouse. {@code source} finds topics and reads them, and {@code route} names their
 * tables, which {@code table} makes. {@code row} and {@code column} transcode each record, and
 * {@code sink} inserts the rows through {@code clickhouse}.
 */
package io.millrace.load;
