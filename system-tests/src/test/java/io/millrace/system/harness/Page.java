package io.millrace.system.harness;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A page of the manual, whose examples a test runs as they are printed. */
public record Page(String text) {
  private static final Pattern BLOCK = Pattern.compile("(?ms)^```(\\w+)\\n(.*?)^```$");

  public static Page of(String name) {
    try {
      return new Page(Files.readString(Project.ROOT.resolve("docs").resolve(name)));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** What is under a heading, up to the next one below the title's level. */
  public Page section(String heading) {
    Matcher section =
        Pattern.compile("(?ms)^##+ " + Pattern.quote(heading) + "$(.*?)(?=^##|\\z)").matcher(text);
    assertThat(section.find()).as("a section named %s", heading).isTrue();
    return new Page(section.group(1));
  }

  /** The page with a test's own name in place of an example's. */
  public Page replace(String example, String actual) {
    return new Page(text.replace(example, actual));
  }

  /** The fenced blocks in a language, of which there must be one at least. */
  public List<String> blocks(String language) {
    List<String> blocks =
        BLOCK
            .matcher(text)
            .results()
            .filter(block -> block.group(1).equals(language))
            .map(block -> block.group(2).strip())
            .toList();
    assertThat(blocks).as("blocks of %s", language).isNotEmpty();
    return blocks;
  }

  /** The statements of those blocks, each of which ends a line with a semicolon. */
  public List<String> statements(String language) {
    return blocks(language).stream()
        .flatMap(Pattern.compile("(?m);$")::splitAsStream)
        .map(String::strip)
        .toList();
  }
}
