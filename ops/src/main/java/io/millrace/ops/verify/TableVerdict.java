package io.millrace.ops.verify;

import io.millrace.ops.console.Formats;
import java.util.ArrayList;
import java.util.List;

/**
 * How one table compares with one of its collections.
 *
 * @param skipped whether its rows cannot be matched with documents at all
 * @param unfinished whether the collection could not be judged this time
 * @param compared documents
 * @param changing documents that were written during every recheck, and so were not judged
 * @param examples the first few of each kind
 */
public record TableVerdict(
    String collection,
    String table,
    boolean skipped,
    boolean unfinished,
    long compared,
    long missing,
    long extra,
    long differing,
    long changing,
    List<Difference> examples,
    List<String> notes) {

  long differences() {
    return missing + extra + differing;
  }

  List<String> row() {
    String result =
        differences() == 0
            ? (unfinished
                ? "not judged"
                : changing > 0
                    ? "equal, but for %s not judged".formatted(Formats.count(changing))
                    : "equal")
            : "%s missing, %s extra, %s differing"
                .formatted(Formats.count(missing), Formats.count(extra), Formats.count(differing));
    return List.of(collection, table, Formats.count(compared), skipped ? "not compared" : result);
  }

  List<String> details() {
    List<String> lines = new ArrayList<>(examples.stream().map(Difference::text).toList());
    if (differences() > examples.size()) {
      lines.add("and %s more".formatted(Formats.count(differences() - examples.size())));
    }
    if (changing > 0) {
      lines.add(
          "%s document(s) were written during every recheck, and are not judged."
              .formatted(Formats.count(changing)));
    }
    lines.addAll(notes);
    return lines;
  }
}
