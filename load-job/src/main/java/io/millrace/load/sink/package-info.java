/** Gathers rows into batches, and inserts them. */
package io.millrace.load.sink;
