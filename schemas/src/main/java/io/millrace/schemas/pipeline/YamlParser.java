package io.millrace.schemas.pipeline;

import java.nio.charset.CharacterCodingException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.api.lowlevel.Parse;
import org.snakeyaml.engine.v2.events.AliasEvent;
import org.snakeyaml.engine.v2.events.CollectionStartEvent;
import org.snakeyaml.engine.v2.events.Event;
import org.snakeyaml.engine.v2.events.NodeEvent;
import org.snakeyaml.engine.v2.events.ScalarEvent;
import org.snakeyaml.engine.v2.exceptions.Mark;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.exceptions.ReaderException;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;

/** Builds the {@link Yaml} tree from parser events, within limits on depth and expanded size. */
final class YamlParser {
  private static final int MAX_DEPTH = 16;
  private static final int MAX_NODES = 200_000;
  private static final String MERGE_KEY = "<<";
  private static final String NO_BREAK_SPACE = "\u00A0";
  private static final String QUOTE_IT = "If it is part of the value, put the value in quotes.";

  private record Anchored(Yaml node, int size) {}

  private final PipelineSource source;
  private final Iterator<Event> events;
  private final Map<String, Anchored> anchors = new HashMap<>();
  private int nodes;

  private YamlParser(PipelineSource source) {
    this.source = source;
    this.events =
        new Parse(LoadSettings.builder().build()).parseInputStream(source.open()).iterator();
  }

  static Yaml parse(PipelineSource source) {
    try {
      return new YamlParser(source).document();
    } catch (MarkedYamlEngineException e) {
      throw syntaxError(source, e);
    } catch (YamlEngineException e) {
      boolean encoding =
          e instanceof ReaderException || e.getCause() instanceof CharacterCodingException;
      throw new PipelineFileException(
          source.label(),
          encoding
              ? "this is not UTF-8 text, or it holds a control character. Save it as UTF-8."
              : "this is not YAML. Check that it is the pipeline file.");
    }
  }

  private Yaml document() {
    List<Yaml> documents = new ArrayList<>();
    while (events.hasNext()) {
      if (events.next() instanceof NodeEvent start) {
        documents.add(node(start, 0));
      }
    }
    documents.removeIf(Yaml::isBlank);
    if (documents.isEmpty()) {
      throw source.error(1, "the file is empty. Write a first one with: millrace init");
    }
    if (documents.size() > 1) {
      throw source.error(
          documents.get(1).line(),
          "a second YAML document starts here. Remove the --- above it: a file is one pipeline.");
    }
    return documents.get(0);
  }

  private Yaml node(NodeEvent event, int depth) {
    int line = line(event.getStartMark());
    if (depth > MAX_DEPTH) {
      throw source.error(line, "nested more than " + MAX_DEPTH + " deep. Check the brackets.");
    }
    if (event instanceof AliasEvent alias) {
      Anchored anchored = anchors.get(alias.getAlias().getValue());
      if (anchored == null) {
        throw source.error(line, "YAML reads a leading * as an alias. " + QUOTE_IT);
      }
      count(anchored.size(), line);
      return anchored.node();
    }
    int before = nodes;
    count(1, line);
    Yaml node =
        event instanceof ScalarEvent scalar
            ? scalar(scalar, line)
            : collection((CollectionStartEvent) event, line, depth);
    event
        .getAnchor()
        .ifPresent(anchor -> anchors.put(anchor.getValue(), new Anchored(node, nodes - before)));
    return node;
  }

  /** Unquoted, a password such as !x or &x is markup on an empty value, and would be lost. */
  private Yaml scalar(ScalarEvent event, int line) {
    if (event.getTag().filter(tag -> !tag.startsWith("tag:yaml.org,")).isPresent()) {
      throw source.error(line, "YAML reads a leading ! as a tag. " + QUOTE_IT);
    }
    if (event.getAnchor().isPresent() && event.getValue().isEmpty()) {
      throw source.error(line, "YAML reads a leading & as an anchor. " + QUOTE_IT);
    }
    return new Yaml.Scalar(line, event.getValue());
  }

  private Yaml collection(CollectionStartEvent start, int line, int depth) {
    List<Yaml> children = new ArrayList<>();
    while (events.next() instanceof NodeEvent child) {
      children.add(node(child, depth + 1));
    }
    return start.getEventId() == Event.ID.SequenceStart
        ? new Yaml.Sequence(line, children)
        : mapping(line, children);
  }

  private Yaml mapping(int line, List<Yaml> keysAndValues) {
    List<Yaml.Entry> entries = new ArrayList<>();
    List<Yaml.Entry> inherited = new ArrayList<>();
    for (int i = 0; i < keysAndValues.size(); i += 2) {
      Yaml value = keysAndValues.get(i + 1);
      if (!(keysAndValues.get(i) instanceof Yaml.Scalar key)) {
        throw source.error(
            keysAndValues.get(i).line(), "YAML reads { and [ as structure. " + QUOTE_IT);
      }
      if (key.text().equals(MERGE_KEY) && value instanceof Yaml.Mapping base) {
        inherited.addAll(base.entries());
      } else {
        entries.add(new Yaml.Entry(key.line(), key.text(), value));
      }
    }
    for (Yaml.Entry entry : inherited) {
      if (entries.stream().noneMatch(own -> own.key().equals(entry.key()))) {
        entries.add(entry);
      }
    }
    return new Yaml.Mapping(line, entries);
  }

  private void count(int more, int line) {
    nodes += more;
    if (nodes > MAX_NODES) {
      throw source.error(
          line, "the file expands to more than " + MAX_NODES + " values. Use fewer aliases.");
    }
  }

  private static PipelineFileException syntaxError(
      PipelineSource source, MarkedYamlEngineException e) {
    String problem = String.valueOf(e.getProblem());
    String context = String.valueOf(e.getContext());
    int line = line(e.getProblemMark());
    if (problem.contains("TAB")) {
      return source.error(line, "YAML does not allow a tab here. Use spaces.");
    }
    List<String> upToHere = source.lines().limit(line).toList();
    for (int i = Math.max(0, upToHere.size() - 2); i < upToHere.size(); i++) {
      if (upToHere.get(i).contains(NO_BREAK_SPACE)) {
        return source.error(
            i + 1, "a no-break space, as pasted from a web page, is no space to YAML. Retype it.");
      }
      if (upToHere.get(i).startsWith("```")) {
        return source.error(i + 1, "this Markdown fence is not YAML. Remove it and its partner.");
      }
    }
    if (context.contains("simple key")) {
      return source.error(
          line(e.getContextMark()), "expected key: value, with a space after the colon.");
    }
    if (problem.contains("end of stream") || problem.contains("<stream end>")) {
      return source.error(
          line(e.getContextMark()), "a quote or bracket that opens here is never closed.");
    }
    if (problem.contains("escape")) {
      return source.error(line, "in double quotes, \\ starts an escape. Use single quotes.");
    }
    // The parser's own words are left out, because they can quote part of a password.
    return source.error(
        line,
        context.contains("flow")
            ? "this is not valid YAML. Inside [ ] and { }, close every bracket, and quote a value"
                + " that holds ${...} or any of , : [ ] { }."
            : "this is not valid YAML. Check the indentation here and on the line above, put a"
                + " space after each key's colon, and quote a value that holds ': ' or starts"
                + " with punctuation.");
  }

  private static int line(Optional<Mark> mark) {
    return mark.map(at -> at.getLine() + 1).orElse(1);
  }
}
