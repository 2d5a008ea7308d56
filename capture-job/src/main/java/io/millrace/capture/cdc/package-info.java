/** What is used of the Flink CDC connector: its splitters, splits and split assigner. */
package io.millrace.capture.cdc;
