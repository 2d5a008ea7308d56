/**
 * The benchmark's baseline: one Flink job from the stock MongoDB CDC connector to ClickHouse, with
 * no Kafka.
 */
package io.millrace.system.baseline;
