package io.millrace.system.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;

/** ClickHouse over plain HTTP. */
public record ClickHouse(String url) {
  private static final String SETTINGS =
      "/?wait_end_of_query=1&mutations_sync=2&async_insert=0&format_tsv_null_representation=NULL";

  public void execute(String sql) {
    bytes(sql);
  }

  /** The answer's rows, unescaped, with {@code |} between columns and {@code NULL} for a null. */
  public List<String> rows(String sql) {
    return new String(bytes(sql + " FORMAT TabSeparatedRaw"), UTF_8)
        .replace('\t', '|')
        .lines()
        .toList();
  }

  /** The whole answer as one string; empty if it has no rows. */
  public String value(String sql) {
    return String.join("\n", rows(sql));
  }

  /** The answer to a query that names its format. */
  public String text(String sql) {
    return new String(bytes(sql), UTF_8);
  }

  byte[] bytes(String sql) {
    return Http.post(url + SETTINGS, "text/plain; charset=utf-8", sql);
  }
}
