package io.millrace.runtime.control;

/** A registered schema. It is on the control topic before any record uses its id. */
public record SchemaCopy(String subject, int version, int id, String text) {
  public static String name(String subject, int version) {
    return subject + "/" + version;
  }
}
