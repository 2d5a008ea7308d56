/** Encodes batches as Avro, and commits them to Kafka with their progress. */
package io.millrace.capture.sink;
