/**
 * {@code millrace verify}: compares tables with collections, and trusts neither Kafka nor the
 * transcoders.
 */
package io.millrace.ops.verify;
