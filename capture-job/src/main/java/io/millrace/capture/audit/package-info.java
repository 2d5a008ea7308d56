/** Notices that MongoDB or Kafka has gone back in time, as after a restore. */
package io.millrace.capture.audit;
