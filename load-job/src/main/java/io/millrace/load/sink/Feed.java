package io.millrace.load.sink;

import io.millrace.load.Destination;
import io.millrace.schemas.control.TopicEntry;
import io.millrace.schemas.pipeline.TableName;
import java.util.List;

/** A partition's topic, and the tables that its records go to. */
public record Feed(TopicEntry topic, List<Outlet> outlets) {
  /**
   * One incarnation of a table.
   *
   * @param fromOffset the table already has the records before this one
   */
  public record Outlet(Destination destination, TableName storage, String token, long fromOffset) {}
}
