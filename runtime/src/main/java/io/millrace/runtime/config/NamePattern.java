package io.millrace.runtime.config;

import java.io.Serializable;
import java.util.regex.Pattern;

/** A name from the pipeline file: literal, or a regular expression over the whole name. */
public final class NamePattern implements Serializable {
  private static final long serialVersionUID = 1L;
  private static final String PATTERN_MARKS = "*+?[(|\\^${";

  private final String text;
  private final Pattern pattern;

  /** Throws {@link java.util.regex.PatternSyntaxException} for a malformed expression. */
  public NamePattern(String text) {
    this.text = text;
    this.pattern = Pattern.compile(text, isLiteral() ? Pattern.LITERAL : Pattern.DOTALL);
  }

  public boolean isLiteral() {
    return text.chars().noneMatch(c -> PATTERN_MARKS.indexOf(c) >= 0);
  }

  public boolean matches(String name) {
    return pattern.matcher(name).matches();
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof NamePattern that && text.equals(that.text);
  }

  @Override
  public int hashCode() {
    return text.hashCode();
  }

  @Override
  public String toString() {
    return text;
  }
}
