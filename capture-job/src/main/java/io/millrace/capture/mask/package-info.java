/** Keeps masked fields out of Kafka, and makes the rules follow a collection through renames. */
package io.millrace.capture.mask;
