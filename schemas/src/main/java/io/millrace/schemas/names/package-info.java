/** Collections' names, and how any name is escaped for Avro, Kafka and ClickHouse. */
package io.millrace.schemas.names;
