package io.millrace.load.table;

import io.millrace.schemas.names.Names;

/** What load puts in a column. */
public enum Role {
  /** A field of the document. */
  FIELD,
  ID,
  ID_TYPE,
  SOURCE,
  VERSION,
  DELETED,
  CHANGED_AT,
  EXTRA,
  OP;

  static Role ofName(String name) {
    return switch (name) {
      case Names.ID -> ID;
      case Names.ID_TYPE -> ID_TYPE;
      case Names.SOURCE -> SOURCE;
      case Names.VERSION -> VERSION;
      case Names.DELETED -> DELETED;
      case Names.CHANGED_AT -> CHANGED_AT;
      case Names.EXTRA -> EXTRA;
      case Names.OP -> OP;
      default -> FIELD;
    };
  }

  public boolean isIdentity() {
    return this == ID || this == ID_TYPE || this == SOURCE;
  }
}
