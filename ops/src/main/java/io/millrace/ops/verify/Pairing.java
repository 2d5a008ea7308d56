package io.millrace.ops.verify;

import io.millrace.load.route.Destination;
import io.millrace.schemas.names.Namespace;
import java.util.List;

/**
 * One collection, and one table that it is loaded into.
 *
 * @param everFed every collection of the table, including those that the file no longer selects
 * @param isFirst whether it is the first of the table's collections that is compared
 */
record Pairing(
    Namespace collection, Destination destination, List<Namespace> everFed, boolean isFirst) {
  @Override
  public String toString() {
    return collection + " -> " + destination.name();
  }
}
