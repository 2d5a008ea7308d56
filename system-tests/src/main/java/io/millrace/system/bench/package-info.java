/**
 * {@code millrace bench}: measures throughput, latency and resource use on a local stack, for
 * Millrace and for the stock connector and Debezium beside it.
 */
package io.millrace.system.bench;
