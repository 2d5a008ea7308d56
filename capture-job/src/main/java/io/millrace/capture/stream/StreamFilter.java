package io.millrace.capture.stream;

import com.mongodb.client.model.Filters;
import io.millrace.runtime.config.NamePattern;
import io.millrace.runtime.config.Selection;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.bson.Document;
import org.bson.conversions.Bson;

/** What the server can leave out of the stream. It may pass more than the selection, never less. */
final class StreamFilter {
  /** Expressions that mean the same to Java and to MongoDB. */
  private static final Pattern PORTABLE =
      Pattern.compile("(?:[\\w.*+?|)-]|\\((?!\\?)|\\\\[dw.]|\\[\\w[\\w-]*]|\\{\\d+(?:,\\d*)?})+");

  private StreamFilter() {}

  static Bson of(Selection selection) {
    return Filters.or(names(selection), Filters.in("operationType", "rename", "invalidate"));
  }

  private static Bson names(Selection selection) {
    Optional<String> only = selection.onlyDatabase();
    List<String> collections = ownNames(selection.collections());
    if (only.isPresent() && collections.size() == 1) {
      // This spares the server an eighth of its time for an insert, but costs more with many names.
      return Filters.eq("ns", new Document("db", only.get()).append("coll", collections.get(0)));
    }
    List<NamePattern> databases = selection.databases();
    List<Bson> names = new ArrayList<>(List.of(Filters.empty()));
    if (!databases.isEmpty() && databases.stream().allMatch(StreamFilter::isPortable)) {
      names.add(Filters.or(databases.stream().map(StreamFilter::database).toList()));
    }
    if (!collections.isEmpty()) {
      names.add(Filters.in("ns.coll", collections));
    }
    return Filters.and(names);
  }

  /** None if any is a pattern. A name with a dot may be a collection's own, or its full name. */
  private static List<String> ownNames(List<NamePattern> collections) {
    if (!collections.stream().allMatch(NamePattern::isLiteral)) {
      return List.of();
    }
    return collections.stream()
        .map(NamePattern::toString)
        .flatMap(name -> Stream.of(name, name.substring(name.indexOf('.') + 1)))
        .distinct()
        .toList();
  }

  private static boolean isPortable(NamePattern name) {
    return name.isLiteral() || PORTABLE.matcher(name.toString()).matches();
  }

  private static Bson database(NamePattern name) {
    return name.isLiteral()
        ? Filters.eq("ns.db", name.toString())
        : Filters.regex("ns.db", "^(?:" + name + ")$", "s");
  }
}
