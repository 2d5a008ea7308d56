/**
 * Real servers that only tests need: other MongoDB topologies and versions, secured servers, a
 * Flink cluster, Prometheus and containers. A {@link io.millrace.system.servers.Node} injects
 * faults into one process.
 */
package io.millrace.system.servers;
