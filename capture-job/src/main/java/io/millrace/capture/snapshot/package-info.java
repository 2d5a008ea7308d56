/** Scans a collection in {@code _id} order, one chunk at a time. */
package io.millrace.capture.snapshot;
