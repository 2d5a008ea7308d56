package io.millrace.runtime.config;

import io.millrace.schemas.MillraceException;

/** A mistake in the pipeline file. The message gives the place, the cause and the fix. */
public final class PipelineFileException extends MillraceException {
  private static final long serialVersionUID = 1L;

  /** Takes no cause, because a parser's own message quotes the line, which may hold a secret. */
  PipelineFileException(String place, String problem) {
    super(place + ": " + problem);
  }
}
