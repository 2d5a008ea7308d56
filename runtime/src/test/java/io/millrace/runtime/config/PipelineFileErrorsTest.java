package io.millrace.runtime.config;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.runtime.config.Pipeline.Side;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import org.assertj.core.api.AbstractThrowableAssert;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PipelineFileErrorsTest {
  private static final String SECRET = "hunter2";
  private static final String VALID =
      """
      kafka:
        bootstrap.servers: k:9092
        registry.url: http://r
      sink:
        jdbc-url: jdbc:ch://c
      source:
        hosts: m
        database: app
      """;

  @TempDir Path dir;

  private static AbstractThrowableAssert<?, ?> refusalOf(String location, Side... sides) {
    return assertThatThrownBy(
            () -> PipelineFile.read(location, Set.of(sides), Map.of("SECRET", SECRET)))
        .isInstanceOf(PipelineFileException.class)
        .hasNoCause()
        .hasMessageNotContaining(SECRET);
  }

  private AbstractThrowableAssert<?, ?> refusal(String text) throws IOException {
    return refusalOf(Files.writeString(dir.resolve("p.yaml"), text).toString(), Side.values());
  }

  /** Each case is added to the end of the file, from line 9; a ~ starts a new line. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          `  colection: a`                      | 9  | nearest known key is 'collection'
          `  parallelism: 2`                    | 9  | It belongs in pipeline
          `  Database: b`                       | 9  | given twice, here and on line 8
          `\tcollection: a`                     | 9  | tab
          `  password: !hunter2`                | 9  | in quotes
          `  password: *hunter2`                | 9  | in quotes
          `  password: &hunter2`                | 9  | in quotes
          `  password: "hunter2`                | 9  | never closed
          `  password:hunter2~  username: u`    | 9  | space after the colon
          `  password: hunter2${`               | 9  | write $${
          `  password: ${UNSET}`                | 9  | UNSET, which is not set
          `  password: ${file:absent}`          | 9  | missing or unreadable
          `  password: hunter2`                 | 6  | no user
          `  uri: mongodb://m`                  | 7  | cannot be given with source.uri
          `  collection:`                       | 9  | is empty
          `  collection: '*'`                   | 9  | Write .* for any text
          `  batch.size: ${SECRET}`             | 9  | not '${SECRET}'
          `  batch.size: 0`                     | 9  | from 1 to 1000000
          `  batch.size: 1.000`                 | 9  | whole number
          `  batch.size: 99999999999999999999`  | 9  | whole number
          `  scan.startup.mode: earliest`       | 9  | initial or latest-offset or timestamp
          `  scan.startup.mode: timestamp`      | 6  | needs scan.startup.timestamp-millis
          `  copy.existing.pipeline: '[{$limit: 1}]'` | 9 | takes only {"$match"
          pipeline: {name: a.b}                 | 9  | letters, digits
          pipeline: {local-time-zone: '+08:00'} | 9  | named zone
          pipeline: {metrics.port: 70000}       | 9  | a port
          ---~a: b                              | 10 | second YAML document
          transform:~- {source-table: a.b}                     | 10 | does nothing
          transform:~- {source-table: a.b, hash: e}            | 10 | needs hash.key
          transform:~- {source-table: a.b, exclude: _id.x}     | 10 | names _id
          transform:~- {source-table: a.b, projection: x}      | 10 | include: or exclude:
          route:~  source-table: a.b                           | 9  | Start each entry with '- '
          route:~- {source-table: b, sink-table: t}            | 10 | database.collection
          route:~- {source-table: a.b, sink-table: t__rows}    | 10 | may not end in __rows
          route:~- columns: {c: {type: Decimal(9, 2)}}         | 10 | Quote it
          route:~- {source-table: a.b, sink-table: t}~- {source-table: a.c, sink-table: t, ttl: d} | 11 | on line 10
          """)
  void mistakeGetsItsLineAndCause(String added, int line, String words) throws IOException {
    refusal(VALID + added.replace('~', '\n') + "\n")
        .hasMessageContaining("p.yaml:" + line + ": ")
        .hasMessageContaining(words);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          hosts: m    | uri: mongodb://u:hunter2@x@m              | give it as source.password
          hosts: m    | uri: mongodb://u:12/hunter2@m             | give it as source.password
          hosts: m    | hosts: mongodb://u:hunter2@m              | goes in source.uri
          jdbc:ch://c | jdbc:mysql://c?password=hunter2           | jdbc:clickhouse://host
          jdbc:ch://c | jdbc:ch://c?ssl=ture                      | ssl=true
          http://r    | http://u:hunter2@r                        | registry.username
          http://r    | r:8080                                    | http://
          k:9092      | k                                         | host:port
          k:9092      | k:1~  properties: {acks: 1}               | set by Millrace
          k:9092      | k:1~  topic.properties: {cleanup.policy: delete} | must be compact
          database: app | batch.size: 1                           | needs database or collection
          """)
  void badSettingIsRefusedWithoutQuotingIt(String good, String bad, String words)
      throws IOException {
    refusal(VALID.replace(good, bad.replace('~', '\n'))).hasMessageContaining(words);
  }

  @Test
  void debrisFromAWebPageIsNamed() throws IOException {
    refusal("```yaml\n" + VALID).hasMessageContaining(":1: this Markdown fence");
    refusal(VALID.replace("hosts: ", "hosts:\u00A0")).hasMessageContaining(":7: a no-break space");
  }

  @Test
  void otherSidesKeysAreStillChecked() {
    refusalOf(VALID + "  pasword: x\n", Side.LOAD).hasMessageContaining("'password'");
  }

  @Test
  void inlineFileNeedsAName() {
    refusalOf(VALID, Side.LOAD).hasMessageContaining("pipeline needs name");
  }

  @Test
  void whatIsNotAPipelineFileIsRefused() throws IOException {
    refusal("# nothing\n").hasMessageContaining("empty");
    refusal("#".repeat(2_000_000)).hasMessageContaining("larger than 1 MiB");
    refusal("[".repeat(5_000)).hasMessageContaining("nested more than");
    refusalOf(dir.toString()).hasMessageContaining("folder");
    refusalOf(dir + "/absent.yaml").hasMessageContaining("no such file");
    refusalOf("base64:%").hasMessageContaining("not Base64");
    refusalOf(Files.write(dir.resolve("latin.yaml"), new byte[] {'a', (byte) 0xE9, ':'}).toString())
        .hasMessageContaining("UTF-8");
  }

  @Test
  void aliasesCannotExpandWithoutBound() throws IOException {
    StringBuilder text = new StringBuilder("a0: &a0 [x]\n");
    for (int i = 1; i < 40; i++) {
      text.append("a%d: &a%d [*a%d, *a%d]\n".formatted(i, i, i - 1, i - 1));
    }
    refusal(text.toString()).hasMessageContaining("fewer aliases");
  }
}
