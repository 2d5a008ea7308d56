package io.millrace.runtime.registry;

import io.millrace.schemas.MillraceException;

/** One subject cannot take its next schema, which holds back only its collection. */
public final class SchemaRefusedException extends MillraceException {
  private static final long serialVersionUID = 1L;

  SchemaRefusedException(String message) {
    super(message);
  }
}
