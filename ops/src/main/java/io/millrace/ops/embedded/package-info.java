/** Runs the jobs on a Flink cluster inside this process. */
package io.millrace.ops.embedded;
