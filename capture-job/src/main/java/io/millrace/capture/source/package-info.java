/** The Flink source. The enumerator starts the job up, and each reader runs one reading thread. */
package io.millrace.capture.source;
