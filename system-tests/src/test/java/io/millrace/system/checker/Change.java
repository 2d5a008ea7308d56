package io.millrace.system.checker;

/**
 * One write to one document.
 *
 * @param op c, u or d
 * @param stamp what tells this write from the document's others; empty for a delete
 */
public record Change(String op, Key key, String stamp) {
  public Change {
    stamp = op.equals("d") ? "" : stamp;
  }
}
