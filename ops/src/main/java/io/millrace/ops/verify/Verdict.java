package io.millrace.ops.verify;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.millrace.ops.console.Formats;
import java.util.ArrayList;
import java.util.List;

/**
 * What {@code millrace verify} found; after a repair, what it found at the end.
 *
 * @param equal false also if nothing could be compared, or some collection could not be judged
 * @param repairedRows how many fewer differences there are than before the repair
 */
public record Verdict(
    boolean equal, @JsonProperty("mended") long repairedRows, List<TableVerdict> tables) {
  static Verdict of(List<TableVerdict> tables, long differencesAtFirst) {
    long left = differences(tables);
    return new Verdict(
        left == 0
            && tables.stream().anyMatch(table -> !table.skipped())
            && tables.stream().noneMatch(TableVerdict::unfinished),
        Math.max(0, differencesAtFirst - left),
        tables);
  }

  static long differences(List<TableVerdict> tables) {
    return tables.stream().mapToLong(TableVerdict::differences).sum();
  }

  public String text(boolean repaired) {
    List<List<String>> rows = new ArrayList<>();
    rows.add(List.of("collection", "table", "documents", "result"));
    tables.forEach(table -> rows.add(table.row()));
    StringBuilder text = new StringBuilder(Formats.table(rows));
    for (TableVerdict table : tables) {
      if (!table.details().isEmpty()) {
        text.append("\n%s -> %s\n".formatted(table.collection(), table.table()));
        table.details().forEach(line -> text.append("  ").append(line).append('\n'));
      }
    }
    String repairs =
        repairedRows == 0 ? "" : "Repaired %s row(s). ".formatted(Formats.count(repairedRows));
    return text + "\n" + repairs + conclusion(repaired);
  }

  private String conclusion(boolean repaired) {
    long changing = tables.stream().mapToLong(TableVerdict::changing).sum();
    if (equal && changing > 0) {
      return "What was judged is equal, but %s document(s) were not judged."
          .formatted(Formats.count(changing));
    }
    if (equal) {
      return tables.stream().anyMatch(TableVerdict::skipped)
          ? "The tables that could be compared are equal."
          : "Every value is equal.";
    }
    if (differences(tables) == 0) {
      long unfinished = tables.stream().filter(TableVerdict::unfinished).count();
      return unfinished > 0
          ? "No difference was found, but %d table(s) were not judged.".formatted(unfinished)
          : "Nothing could be compared.";
    }
    return Formats.count(differences(tables))
        + (repaired ? " difference(s) remain." : " difference(s). To repair them, add --repair.");
  }
}
