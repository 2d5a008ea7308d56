package io.millrace.compose;

import java.util.Locale;

/** The four servers around the jobs. */
public enum Server {
  MONGODB("MongoDB"),
  KAFKA("Kafka"),
  REGISTRY("Apicurio Registry"),
  CLICKHOUSE("ClickHouse");

  private final String title;

  Server(String title) {
    this.title = title;
  }

  /** The server's name in JSON output, and its folder in a stack. */
  public String key() {
    return name().toLowerCase(Locale.ROOT);
  }

  /** The server's name in a sentence. */
  public String title() {
    return title;
  }
}
