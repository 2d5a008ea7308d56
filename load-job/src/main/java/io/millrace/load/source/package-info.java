/** The Flink source: it finds topics, reads their partitions, and keeps each table's offset. */
package io.millrace.load.source;
