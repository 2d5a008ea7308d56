package io.millrace.runtime.config;

import java.util.ArrayList;
import java.util.List;

/** The ways to cut a comma-separated list. Each trims its items and drops empty ones. */
final class Commas {
  private Commas() {}

  static List<String> everywhere(String text) {
    return split(text, false);
  }

  /** Keeps a quantifier's, a group's and a character class's commas. */
  static List<String> outsideRegexGroups(String text) {
    return split(text, true);
  }

  private static List<String> split(String text, boolean regex) {
    List<String> items = new ArrayList<>();
    int start = 0;
    int depth = 0;
    boolean inClass = false;
    boolean escaped = false;
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      if (escaped || c == '\\') {
        escaped = !escaped;
      } else if (inClass || (regex && c == '[')) {
        inClass = c != ']';
      } else if (regex && (c == '(' || c == '{')) {
        depth++;
      } else if (depth > 0 && ")]}".indexOf(c) >= 0) {
        depth--;
      } else if (depth == 0 && c == ',') {
        items.add(text.substring(start, i));
        start = i + 1;
      }
    }
    items.add(text.substring(start));
    return items.stream().map(String::strip).filter(item -> !item.isEmpty()).toList();
  }
}
