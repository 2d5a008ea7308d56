package io.millrace.capture.lease;

import java.io.Serializable;

/**
 * Who a capture job is.
 *
 * @param instance the same for a job and its restarts
 * @param submission new each time that the job is submitted
 */
public record JobIdentity(String instance, String submission) implements Serializable {}
