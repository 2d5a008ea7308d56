package io.millrace.runtime.config;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ReferencePageTest {
  @ParameterizedTest
  @EnumSource(Keys.class)
  void everyKeyIsDocumented(Keys keys) throws IOException {
    String page = Files.readString(Path.of("..", "docs", "reference.md"));
    assertThat(keys.names())
        .allMatch(key -> page.contains("`" + key + "`") || page.contains("`" + key + ":"));
  }
}
