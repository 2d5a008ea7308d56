package io.millrace.schemas.names;

import io.millrace.schemas.MillraceException;
import java.io.Serializable;

/** A MongoDB collection's full name. */
public record Namespace(String database, String collection)
    implements Serializable, Comparable<Namespace> {

  /** Splits at the first dot, since a database name has none. */
  public static Namespace parse(String name) {
    int dot = name.indexOf('.');
    if (dot <= 0 || dot == name.length() - 1) {
      throw new MillraceException("'" + name + "' is not of the form database.collection.");
    }
    return new Namespace(name.substring(0, dot), name.substring(dot + 1));
  }

  @Override
  public int compareTo(Namespace other) {
    return toString().compareTo(other.toString());
  }

  @Override
  public String toString() {
    return database + "." + collection;
  }
}
