/** Kafka's clients, and the names, settings and offsets of topics. */
package io.millrace.runtime.kafka;
