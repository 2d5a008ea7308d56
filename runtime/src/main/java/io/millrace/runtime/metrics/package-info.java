/** The metrics and problems that each part of a job reports, to Flink and to {@code status}. */
package io.millrace.runtime.metrics;
