/**
 * MongoDB to Kafka. {@code source} starts the job and hands out work. {@code snapshot}, {@code
 * stream} and {@code resync} read {@code mongo} into the batches of {@code change}, under {@code
 * mask}. Then {@code sink} writes them to {@code topics}.
 */
package io.millrace.capture;
