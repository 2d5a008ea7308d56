package io.millrace.load.row;

import org.bson.BsonDocument;

/** Tells that a table has to change before it can take a document. No row has been added. */
public final class Outgrown extends RuntimeException {
  private static final long serialVersionUID = 1L;

  /** As much of it as matters. */
  public final transient BsonDocument document;

  /** The column that is too narrow or missing, or {@code _id} for a new kind of id. */
  public final String column;

  Outgrown(String column, BsonDocument document) {
    super(column, null, false, false);
    this.column = column;
    this.document = document;
  }
}
