package io.millrace.ops.init;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.config.Pipeline.Side;
import io.millrace.runtime.config.PipelineFile;
import io.millrace.runtime.config.Selection;
import io.millrace.schemas.names.Namespace;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

class FirstFileTest {
  private static FirstFile file(String uri, String clickhouse, List<String> collections) {
    return new FirstFile(
        uri, new TreeMap<>(Map.of("shop-eu", collections)), "k:9092", "http://r:8080", clickhouse);
  }

  private static Pipeline read(String text, Map<String, String> env) {
    return PipelineFile.read(text + "pipeline: {name: first}", Set.of(Side.values()), env);
  }

  @Test
  void secretsBecomeReferencesToTheEnvironment() {
    FirstFile first =
        file(
            "mongodb://me:s3cret@m:1/?proxyPassword=s3cret&appName=a@b",
            "https://u:s3cret@c",
            List.of());

    assertThat(first.text()).doesNotContain("s3cret");
    assertThat(first.variables())
        .containsExactly(
            "MONGO_PROXYPASSWORD", "MONGO_PASSWORD", "CLICKHOUSE_USER", "CLICKHOUSE_PASSWORD");
    Pipeline pipeline =
        read(
            first.text(),
            Map.of(
                "MONGO_PROXYPASSWORD",
                "p",
                "MONGO_PASSWORD",
                "a b",
                "CLICKHOUSE_USER",
                "u",
                "CLICKHOUSE_PASSWORD",
                "c"));
    assertThat(pipeline.source().uri().reveal())
        .isEqualTo("mongodb://me:a%20b@m:1/?proxyPassword=p&appName=a@b");
    assertThat(pipeline.sink().endpoints()).containsExactly("https://c:8443");
  }

  @Test
  void uncommentedListSelectsExactlyTheNamesFound() {
    List<String> names =
        List.of("orders.v2", "2025 log", "заказы", "a+b", "(", "x: #y", "a\nb", "${A}", "end ");
    String text = file("mongodb://m", "c:8123", names).text();
    Selection selection =
        read(
                text.replace("  # collection:", "  collection:").replace("  #   - ", "    - "),
                Map.of())
            .source()
            .selection();

    assertThat(names).allMatch(name -> selection.includes(new Namespace("shop-eu", name)));
    assertThat(List.of("ordersXv2", "aab", "end"))
        .noneMatch(name -> selection.includes(new Namespace("shop-eu", name)));
  }
}
