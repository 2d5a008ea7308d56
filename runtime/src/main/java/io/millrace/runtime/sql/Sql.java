package io.millrace.runtime.sql;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Quotes users' text for ClickHouse's SQL, and takes apart the SQL that the server prints. */
public final class Sql {
  private static final String ESCAPED = "\b\f\n\r\t\0";
  private static final String ESCAPES = "bfnrt0";

  private Sql() {}

  public static String name(String name) {
    return quote(name, '`');
  }

  public static String name(TableName table) {
    return name(table.database()) + "." + name(table.table());
  }

  public static String names(Collection<String> names) {
    return names.stream().map(Sql::name).collect(joining(", "));
  }

  public static String text(String text) {
    return quote(text, '\'');
  }

  public static String texts(Collection<String> texts) {
    return texts.stream().map(Sql::text).collect(joining(", "));
  }

  /** The text of a quoted name or literal. Anything else is returned as it is. */
  public static String unquote(String token) {
    if (token.isEmpty() || !isQuote(token.charAt(0))) {
      return token;
    }
    StringBuilder text = new StringBuilder();
    int at = 1;
    while (at < token.length() - 1) {
      char next = token.charAt(at++);
      if (next == '\\') {
        next = token.charAt(at++);
        next = ESCAPES.indexOf(next) < 0 ? next : ESCAPED.charAt(ESCAPES.indexOf(next));
      }
      text.append(next);
    }
    return text.toString();
  }

  /** Splits at the commas that are outside brackets and quotes. */
  public static List<String> split(String list) {
    List<String> parts = new ArrayList<>();
    int start = 0;
    for (int at = 0; at < list.length(); at = after(list, at)) {
      if (list.charAt(at) == ',') {
        parts.add(list.substring(start, at).strip());
        start = at + 1;
      }
    }
    if (!list.isBlank()) {
      parts.add(list.substring(start).strip());
    }
    return parts;
  }

  /** Where a text first occurs outside brackets and quotes, or -1. */
  public static int find(String sql, String text) {
    for (int at = 0; at < sql.length(); at = after(sql, at)) {
      if (sql.regionMatches(true, at, text, 0, text.length())) {
        return at;
      }
    }
    return -1;
  }

  /** Where a pattern first matches outside brackets and quotes, or else the text's length. */
  public static int find(String sql, Pattern pattern) {
    int at = 0;
    while (at < sql.length() && !pattern.matcher(sql).region(at, sql.length()).lookingAt()) {
      at = after(sql, at);
    }
    return at;
  }

  /** Where the quoted text, bracketed group or single character that starts here ends. */
  private static int after(String sql, int start) {
    char first = sql.charAt(start);
    int at = start + 1;
    if (isQuote(first)) {
      while (at < sql.length() && sql.charAt(at) != first) {
        at += sql.charAt(at) == '\\' ? 2 : 1;
      }
      at++;
    } else if (first == '(' || first == '[') {
      while (at < sql.length() && sql.charAt(at) != ')' && sql.charAt(at) != ']') {
        at = after(sql, at);
      }
      at++;
    }
    return Math.min(at, sql.length());
  }

  /** The text with its outermost brackets emptied. */
  public static String unbracketed(String sql) {
    StringBuilder outer = new StringBuilder();
    for (int at = 0; at < sql.length(); at = after(sql, at)) {
      outer.append(sql.charAt(at) == '(' ? "()" : sql.substring(at, after(sql, at)));
    }
    return outer.toString();
  }

  /** The arguments of a call such as {@code Decimal(18, 2)}; none if the text starts otherwise. */
  public static List<String> arguments(String call) {
    int open = word(call, 0);
    return call.startsWith("(", open)
        ? split(call.substring(open + 1, after(call, open) - 1))
        : List.of();
  }

  /** The name, quoted or not, that a text starts with. */
  public static String head(String sql) {
    return sql.substring(0, isQuote(sql.charAt(0)) ? after(sql, 0) : word(sql, 0));
  }

  /** The columns that an expression reads: for {@code f(a.b)}, only {@code a}. */
  public static Set<String> columnsIn(String expression) {
    return namesIn(expression).stream()
        .map(name -> unquote(head(name)).split("\\.", 2)[0])
        .collect(Collectors.toSet());
  }

  /**
   * The words of an expression that call no function, as written: for {@code f(a.b)}, {@code a.b}.
   */
  public static List<String> namesIn(String expression) {
    List<String> names = new ArrayList<>();
    int at = 0;
    int nameEnd = -2;
    while (at < expression.length()) {
      String token = head(expression.substring(at));
      boolean element = at > 0 && expression.charAt(at - 1) == '.';
      boolean follows = at == nameEnd + 1;
      at += Math.max(1, token.length());
      if (token.isEmpty()
          || token.startsWith("'")
          || expression.startsWith("(", at)
          || (element && !follows)) {
        continue;
      }
      names.add(element ? names.remove(names.size() - 1) + "." + token : token);
      nameEnd = at;
    }
    return names;
  }

  /** The terms of a key, which is one expression or a bracketed list of them. */
  public static List<String> terms(String key) {
    return key.startsWith("(") && after(key, 0) == key.length() ? arguments(key) : split(key);
  }

  /** A name as {@link #namesIn} gives it, without its quotes. */
  public static String plain(String name) {
    return name.replaceAll("[`\"]", "");
  }

  private static int word(String sql, int start) {
    int at = start;
    while (at < sql.length()
        && (sql.charAt(at) == '_' || Character.isLetterOrDigit(sql.charAt(at)))) {
      at++;
    }
    return at;
  }

  private static boolean isQuote(char c) {
    return c == '`' || c == '\'' || c == '"';
  }

  private static String quote(String text, char quote) {
    StringBuilder quoted = new StringBuilder(text.length() + 2).append(quote);
    for (int i = 0; i < text.length(); i++) {
      char next = text.charAt(i);
      if (ESCAPED.indexOf(next) >= 0) {
        quoted.append('\\').append(ESCAPES.charAt(ESCAPED.indexOf(next)));
      } else {
        quoted.append(next == quote || next == '\\' ? "\\" : "").append(next);
      }
    }
    return quoted.append(quote).toString();
  }
}
