package io.millrace.ops;

import io.millrace.schemas.MillraceException;
import io.millrace.schemas.names.Namespace;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Reads a {@code COLLECTION}, so that a malformed one is wrong usage. */
final class CollectionArgument implements ITypeConverter<Namespace> {
  @Override
  public Namespace convert(String text) {
    try {
      return Namespace.parse(text);
    } catch (MillraceException e) {
      throw new TypeConversionException(e.getMessage());
    }
  }
}
