package io.millrace.capture.read;

import com.mongodb.client.model.Filters;
import io.millrace.schemas.pipeline.NamePattern;
import io.millrace.schemas.pipeline.Selection;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.bson.conversions.Bson;

/** What the server can leave out of the stream. It may pass more than the selection, never less. */
final class StreamFilter {
  /** Expressions that mean the same to Java and to MongoDB. */
  private static final Pattern PORTABLE =
      Pattern.compile("(?:[\\w.*+?|)-]|\\((?!\\?)|\\\\[dw.]|\\[\\w[\\w-]*]|\\{\\d+(?:,\\d*)?})+");

  private StreamFilter() {}

  static Bson of(Selection selection) {
    List<Bson> names = new ArrayList<>(List.of(Filters.empty()));
    List<NamePattern> databases = selection.databases();
    if (!databases.isEmpty() && databases.stream().allMatch(StreamFilter::isPortable)) {
      names.add(Filters.or(databases.stream().map(StreamFilter::database).toList()));
    }
    List<NamePattern> collections = selection.collections();
    if (!collections.isEmpty() && collections.stream().allMatch(NamePattern::isLiteral)) {
      // A name with a dot may be a collection's own, or its full name.
      names.add(
          Filters.in(
              "ns.coll",
              collections.stream()
                  .map(NamePattern::toString)
                  .flatMap(name -> Stream.of(name, name.substring(name.indexOf('.') + 1)))
                  .distinct()
                  .toList()));
    }
    return Filters.or(Filters.and(names), Filters.in("operationType", "rename", "invalidate"));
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
