package io.millrace.runtime.config;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import java.util.stream.Stream;
import org.snakeyaml.engine.v2.common.ScalarStyle;
import org.snakeyaml.engine.v2.nodes.MappingNode;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.NodeTuple;
import org.snakeyaml.engine.v2.nodes.ScalarNode;
import org.snakeyaml.engine.v2.nodes.SequenceNode;
import org.snakeyaml.engine.v2.nodes.Tag;

/**
 * What the file gives for one key. References are resolved only when the value is read, and errors
 * quote it as typed, so that nothing from the environment is ever printed.
 *
 * @param path the key's full name, such as {@code source.hosts}; empty for the whole file
 */
record Value(PipelineSource source, Map<String, String> env, String path, int line, Node node) {
  private static final String MERGE_KEY = "<<";
  private static final Pattern QUANTITY =
      Pattern.compile("(\\d[\\d_]{0,24}(?:\\.\\d{1,2})?)\\s*([a-z]*)");

  /** The text exactly as given, which may be empty. */
  String verbatim() {
    if (node instanceof ScalarNode scalar) {
      return References.resolve(scalar.getValue(), this);
    }
    throw error("takes a single value. If it starts with [ or { or holds ': ', put it in quotes.");
  }

  String text() {
    String text = verbatim().strip();
    if (text.isEmpty()) {
      throw error("is empty. Give it a value, or remove the key.");
    }
    return text;
  }

  Secret secret() {
    return new Secret(verbatim());
  }

  boolean hasReference() {
    return node instanceof SequenceNode
        ? items().stream().anyMatch(Value::hasReference)
        : node instanceof ScalarNode scalar && scalar.getValue().contains("${");
  }

  boolean flag() {
    return switch (text().toLowerCase(Locale.ROOT)) {
      case "true", "yes", "on" -> true;
      case "false", "no", "off" -> false;
      default -> throw expected("true or false");
    };
  }

  /** One of the options, which are in lower case; {@code _} and {@code -} are the same. */
  String choice(String... options) {
    String typed = text().toLowerCase(Locale.ROOT).replace('_', '-');
    return Stream.of(options)
        .filter(option -> option.replace('_', '-').equals(typed))
        .findFirst()
        .orElseThrow(() -> expected(String.join(" or ", options)));
  }

  <E extends Enum<E>> E choice(Class<E> type) {
    String[] names =
        Stream.of(type.getEnumConstants())
            .map(constant -> constant.name().toLowerCase(Locale.ROOT).replace('_', '-'))
            .toArray(String[]::new);
    return type.getEnumConstants()[List.of(names).indexOf(choice(names))];
  }

  long number(long min, long max) {
    return quantity(Map.of("", 1L), min, max, "a whole number from " + min + " to " + max);
  }

  Duration duration(long minMillis, Duration max) {
    Map<String, Long> units =
        Map.of(
            "",
            1L,
            "ms",
            1L,
            "s",
            1000L,
            "sec",
            1000L,
            "m",
            60_000L,
            "min",
            60_000L,
            "h",
            3_600_000L);
    String wanted =
        "a duration from %dms to %dmin, such as 3000 (milliseconds) or 3s"
            .formatted(minMillis, max.toMinutes());
    return Duration.ofMillis(quantity(units, minMillis, max.toMillis(), wanted));
  }

  long bytes(long minKilobytes, long maxMegabytes) {
    long kb = 1024;
    long mb = kb * kb;
    Map<String, Long> units =
        Map.of(
            "", 1L, "b", 1L, "kb", kb, "kib", kb, "mb", mb, "mib", mb, "gb", kb * mb, "gib",
            kb * mb);
    String wanted = "a size from %dKB to %dMB, such as 32MB".formatted(minKilobytes, maxMegabytes);
    return quantity(units, minKilobytes * kb, maxMegabytes * mb, wanted);
  }

  /** A YAML list, or one value that {@code splitter} cuts at its commas. Never empty. */
  List<String> list(Function<String, List<String>> splitter) {
    List<String> list =
        node instanceof SequenceNode
            ? items().stream().map(Value::text).toList()
            : splitter.apply(text());
    if (list.isEmpty()) {
      throw error("is an empty list. Give it an entry, or remove the key.");
    }
    return list;
  }

  List<NamePattern> patterns() {
    return list(Commas::outsideRegexGroups).stream().map(this::pattern).toList();
  }

  /** The pattern of a {@code source-table}, which is matched against full names. */
  NamePattern fullNamePattern() {
    NamePattern pattern = pattern(text());
    if (pattern.isLiteral() && !text().matches("(?s)[^.]+\\..+")) {
      throw expected("database.collection, or a regular expression over that");
    }
    return pattern;
  }

  List<Value> items() {
    if (node instanceof SequenceNode sequence) {
      return sequence.getValue().stream()
          .map(item -> new Value(source, env, path, YamlParser.line(item), item))
          .toList();
    }
    if (YamlParser.isBlank(node)) {
      return List.of();
    }
    throw error("takes a list. Start each entry with '- '.");
  }

  /** The keys under this one, as typed and in order. */
  Map<String, Value> entries() {
    Map<String, Value> entries = new LinkedHashMap<>();
    if (node instanceof MappingNode mapping) {
      List<Value> merged = new ArrayList<>();
      for (NodeTuple entry : mapping.getValue()) {
        String key = ((ScalarNode) entry.getKeyNode()).getValue();
        Node inner = entry.getValueNode();
        if (key.equals(MERGE_KEY) && inner instanceof MappingNode) {
          merged.add(new Value(source, env, path, line, inner));
          continue;
        }
        Value value =
            new Value(source, env, pathOf(key), YamlParser.line(entry.getKeyNode()), inner);
        Value first = entries.put(key, value);
        if (first != null) {
          throw value.repeats(first);
        }
      }
      merged.forEach(base -> base.entries().forEach(entries::putIfAbsent));
    } else if (!YamlParser.isBlank(node)) {
      throw error("takes 'key: value' lines, each with a space after the colon.");
    }
    return entries;
  }

  Value absent(String key) {
    return new Value(
        source, env, pathOf(key), line, new ScalarNode(Tag.STR, "", ScalarStyle.PLAIN));
  }

  /** An error that quotes the value. Not for keys that can hold a secret. */
  PipelineFileException expected(String wanted) {
    String typed = node instanceof ScalarNode scalar ? ", not '" + scalar.getValue() + "'" : "";
    return error("must be " + wanted + typed + ".");
  }

  PipelineFileException repeats(Value first) {
    return error("is given twice, here and on line " + first.line() + ". Keep one.");
  }

  /** An error whose sentence starts with this key's name. */
  PipelineFileException error(String predicate) {
    return errorAtLine((path.isEmpty() ? "the file" : path) + " " + predicate);
  }

  PipelineFileException errorAtLine(String problem) {
    return source.error(line, problem);
  }

  private String pathOf(String key) {
    return path.isEmpty() ? key : path + "." + key;
  }

  private NamePattern pattern(String text) {
    try {
      return new NamePattern(text);
    } catch (PatternSyntaxException e) {
      throw error(
          "is not a valid regular expression (%s). Write .* for any text, and \\ before a literal * + ? [ ( or {."
              .formatted(e.getDescription()));
    }
  }

  /** At most two decimals are read, since 1.000 is one to some and a thousand to others. */
  private long quantity(Map<String, Long> units, long min, long max, String wanted) {
    Matcher parts = QUANTITY.matcher(text().toLowerCase(Locale.ROOT));
    Long unit = parts.matches() ? units.get(parts.group(2)) : null;
    if (unit == null) {
      throw expected(wanted);
    }
    BigDecimal amount =
        new BigDecimal(parts.group(1).replace("_", "")).multiply(BigDecimal.valueOf(unit));
    if (amount.stripTrailingZeros().scale() > 0
        || amount.compareTo(BigDecimal.valueOf(min)) < 0
        || amount.compareTo(BigDecimal.valueOf(max)) > 0) {
      throw expected(wanted);
    }
    return amount.longValue();
  }
}
