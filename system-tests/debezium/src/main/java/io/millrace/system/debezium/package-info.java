/**
 * Debezium's MongoDB connector with its output discarded, for the benchmark. It needs a classpath
 * of its own.
 */
package io.millrace.system.debezium;
