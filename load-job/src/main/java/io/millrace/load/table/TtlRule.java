package io.millrace.load.table;

import io.millrace.runtime.sql.Sql;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * One rule of a TTL clause, as a route gives it or as the server prints it.
 *
 * @param time the expression for when a row is due
 * @param action what follows that, as written; empty to delete every such row
 */
public record TtlRule(String time, String action) {
  private static final Pattern ACTION =
      Pattern.compile("(?i)\\s(DELETE|TO\\s+DISK|TO\\s+VOLUME|RECOMPRESS|GROUP\\s+BY|WHERE)\\b");
  private static final Pattern KEEPS_ROWS = Pattern.compile("(?i)\\s(TO|RECOMPRESS)\\b");
  private static final Pattern WHERE = Pattern.compile("(?i)\\sWHERE\\b");
  private static final Pattern GROUP_BY = Pattern.compile("(?i)\\sGROUP\\s+BY\\b");

  public static List<TtlRule> parse(String clause) {
    return Sql.split(clause).stream()
        .map(
            rule -> {
              int action = Sql.find(rule, ACTION);
              return new TtlRule(rule.substring(0, action), rule.substring(action));
            })
        .toList();
  }

  /** False for a rule that only moves or recompresses them. */
  public boolean removesRows() {
    return !KEEPS_ROWS.matcher(action).lookingAt();
  }

  boolean groupsRows() {
    return Sql.find(action, GROUP_BY) < action.length();
  }

  /** Which of the rows that are due it acts on, if not all. */
  public Optional<String> condition() {
    String ungrouped = action.substring(0, Sql.find(action, GROUP_BY));
    return Optional.of(ungrouped.substring(Sql.find(ungrouped, WHERE)).strip())
        .filter(where -> !where.isEmpty())
        .map(where -> where.substring("WHERE".length()).strip());
  }
}
