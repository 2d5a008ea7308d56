package io.millrace.runtime.config;

import java.nio.charset.CharacterCodingException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.api.YamlUnicodeReader;
import org.snakeyaml.engine.v2.composer.Composer;
import org.snakeyaml.engine.v2.events.CollectionEndEvent;
import org.snakeyaml.engine.v2.events.CollectionStartEvent;
import org.snakeyaml.engine.v2.events.Event;
import org.snakeyaml.engine.v2.events.ScalarEvent;
import org.snakeyaml.engine.v2.exceptions.Mark;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.exceptions.ReaderException;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;
import org.snakeyaml.engine.v2.nodes.MappingNode;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.NodeTuple;
import org.snakeyaml.engine.v2.nodes.ScalarNode;
import org.snakeyaml.engine.v2.nodes.SequenceNode;
import org.snakeyaml.engine.v2.parser.ParserImpl;
import org.snakeyaml.engine.v2.scanner.StreamReader;

/**
 * Reads the file as SnakeYAML's nodes, within limits on depth and expanded size. Nothing is
 * constructed from them, so scalars stay text: {@code 007} and {@code no} are as typed.
 */
final class YamlParser extends ParserImpl {
  private static final int MAX_DEPTH = 16;
  private static final int MAX_NODES = 200_000;
  private static final String NO_BREAK_SPACE = "\u00A0";
  private static final String QUOTE_IT = "If it is part of the value, put the value in quotes.";
  private static final LoadSettings SETTINGS =
      LoadSettings.builder().setMaxAliasesForCollections(MAX_NODES).build();

  private final PipelineSource source;
  private int depth;
  private int nodes;

  private YamlParser(PipelineSource source) {
    super(SETTINGS, new StreamReader(SETTINGS, new YamlUnicodeReader(source.open())));
    this.source = source;
  }

  static Node parse(PipelineSource source) {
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

  static int line(Node node) {
    return line(node.getStartMark());
  }

  /** Whether nothing was written, as after a section's name whose keys are all commented out. */
  static boolean isBlank(Node node) {
    return node instanceof ScalarNode scalar && scalar.getValue().isEmpty();
  }

  private Node document() {
    List<Node> documents = new ArrayList<>();
    new Composer(SETTINGS, this).forEachRemaining(documents::add);
    documents.forEach(document -> check(document, 0));
    documents.removeIf(YamlParser::isBlank);
    if (documents.isEmpty()) {
      throw source.error(1, "the file is empty. Write a first one with: millrace init");
    }
    if (documents.size() > 1) {
      throw source.error(
          line(documents.get(1)),
          "a second YAML document starts here. Remove the --- above it: a file is one pipeline.");
    }
    return documents.get(0);
  }

  /** The composer recurses, so the depth is limited as it reads. */
  @Override
  public Event next() {
    Event event = super.next();
    depth +=
        event instanceof CollectionStartEvent ? 1 : event instanceof CollectionEndEvent ? -1 : 0;
    if (depth > MAX_DEPTH) {
      throw source.error(
          line(event.getStartMark()),
          "nested more than " + MAX_DEPTH + " deep. Check the brackets.");
    }
    // Unquoted, a password such as !x or &x is markup on an empty value, and would be lost.
    if (event instanceof ScalarEvent scalar) {
      if (scalar.getTag().filter(tag -> !tag.startsWith("tag:yaml.org,")).isPresent()) {
        throw source.error(
            line(event.getStartMark()), "YAML reads a leading ! as a tag. " + QUOTE_IT);
      }
      if (scalar.getAnchor().isPresent() && scalar.getValue().isEmpty()) {
        throw source.error(
            line(event.getStartMark()), "YAML reads a leading & as an anchor. " + QUOTE_IT);
      }
    }
    return event;
  }

  /** Walks the nodes as they are once each alias is expanded. */
  private void check(Node node, int level) {
    if (++nodes > MAX_NODES || node.isRecursive() || level > MAX_DEPTH * MAX_DEPTH) {
      throw source.error(
          line(node), "the file expands to more than " + MAX_NODES + " values. Use fewer aliases.");
    }
    if (node instanceof SequenceNode sequence) {
      sequence.getValue().forEach(item -> check(item, level + 1));
    } else if (node instanceof MappingNode mapping) {
      for (NodeTuple entry : mapping.getValue()) {
        if (!(entry.getKeyNode() instanceof ScalarNode)) {
          throw source.error(
              line(entry.getKeyNode()), "YAML reads { and [ as structure. " + QUOTE_IT);
        }
        check(entry.getValueNode(), level + 1);
      }
    }
  }

  private static PipelineFileException syntaxError(
      PipelineSource source, MarkedYamlEngineException e) {
    String problem = String.valueOf(e.getProblem());
    String context = String.valueOf(e.getContext());
    int line = line(e.getProblemMark());
    if (problem.contains("undefined alias")) {
      return source.error(line, "YAML reads a leading * as an alias. " + QUOTE_IT);
    }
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
