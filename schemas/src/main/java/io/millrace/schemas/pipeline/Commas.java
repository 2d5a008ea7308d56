package io.millrace.schemas.pipeline;

import java.util.ArrayList;
import java.util.List;

/** The ways to cut a comma-separated list. Each trims its items and drops empty ones. */
final class Commas {
  private Commas() {}

  static List<String> everywhere(String text) {
    return split(text, "", "", "");
  }

  /** Keeps a quantifier's, a group's and a character class's commas. */
  static List<String> outsideRegexGroups(String text) {
    return split(text, "({", "[", "]");
  }

  /** Keeps the commas of a function call, a string and a quoted name. */
  static List<String> outsideSqlGroups(String text) {
    return split(text, "([", "'`\"", "'`\"");
  }

  /** Brackets nest; inside a quote, only its closer counts. */
  private static List<String> split(String text, String brackets, String quotes, String unquotes) {
    List<String> items = new ArrayList<>();
    int start = 0;
    int depth = 0;
    int quote = -1;
    boolean escaped = false;
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      if (escaped || c == '\\') {
        escaped = !escaped;
      } else if (quote >= 0) {
        quote = c == unquotes.charAt(quote) ? -1 : quote;
      } else if (quotes.indexOf(c) >= 0) {
        quote = quotes.indexOf(c);
      } else if (brackets.indexOf(c) >= 0) {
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
