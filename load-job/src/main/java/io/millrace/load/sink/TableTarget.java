package io.millrace.load.sink;

import io.millrace.load.route.Destination;
import io.millrace.runtime.sql.TableName;

/**
 * One incarnation of a table, as one partition is loaded into it.
 *
 * @param fromOffset the table already has the records before this one
 */
public record TableTarget(
    Destination destination, TableName storage, String token, long fromOffset, LastRow lastRow) {}
