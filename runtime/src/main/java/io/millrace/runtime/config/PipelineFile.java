package io.millrace.runtime.config;

import io.millrace.runtime.config.Pipeline.Side;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Reads a pipeline file. */
public final class PipelineFile {
  private PipelineFile() {}

  /**
   * Reads the sections that the given sides need. Those of another side may be absent. If present,
   * only their keys are checked, so that a job never needs the other job's secrets.
   *
   * @param location a path, a {@code file:} or {@code http(s):} URI, {@code base64:} and the
   *     encoded file, or the YAML itself
   * @throws PipelineFileException for any mistake in the file
   */
  public static Pipeline read(String location, Set<Side> sides, Map<String, String> env) {
    PipelineSource origin = PipelineSource.at(location);
    return read(origin, parse(origin, env), sides);
  }

  /** Reads each of these sides that the file has a section of, or all if it has none. */
  public static Pipeline readPresentSides(
      String location, Set<Side> wanted, Map<String, String> env) {
    PipelineSource origin = PipelineSource.at(location);
    Section file = parse(origin, env);
    boolean capture = file.find("source").or(() -> file.find("transform")).isPresent();
    boolean load = file.find("sink").or(() -> file.find("route")).isPresent();
    Set<Side> sides =
        capture == load ? Set.of(Side.values()) : Set.of(capture ? Side.CAPTURE : Side.LOAD);
    return read(origin, file, sides.stream().filter(wanted::contains).collect(Collectors.toSet()));
  }

  private static Section parse(PipelineSource origin, Map<String, String> env) {
    return new Section(new Value(origin, env, "", 1, YamlParser.parse(origin)), Keys.FILE);
  }

  private static Pipeline read(PipelineSource origin, Section file, Set<Side> sides) {
    // Every key is checked before any value, since a misspelt key explains a missing one.
    Section source = file.section("source", Keys.SOURCE);
    Section kafka = file.section("kafka", Keys.KAFKA);
    Section sink = file.section("sink", Keys.SINK);
    Section job = file.section("pipeline", Keys.PIPELINE);
    List<Section> rules = entries(file, "transform", rule -> new Section(rule, Keys.TRANSFORM));
    List<Section> routes = entries(file, "route", RouteReader::section);

    boolean capture = sides.contains(Side.CAPTURE);
    JobSettings jobSettings = JobReader.read(job, origin);
    SourceSettings sourceSettings =
        capture ? SourceReader.read(source, RouteReader.historySources(routes)) : null;
    KafkaSettings kafkaSettings = KafkaReader.read(kafka, jobSettings.parallelism());
    JdbcUrl url = sides.contains(Side.LOAD) ? SinkReader.url(sink) : null;

    return new Pipeline(
        jobSettings,
        kafkaSettings,
        sourceSettings,
        capture ? rules.stream().map(TransformReader::read).toList() : List.of(),
        url == null ? null : SinkReader.read(sink, url),
        url == null ? List.of() : RouteReader.read(routes, url.database()),
        sourceSettings != null
            ? sourceSettings.selection()
            : SourceReader.plainSelection(source).orElse(null),
        capture ? SourceReader.notices(source) : List.of());
  }

  private static List<Section> entries(Section file, String key, Function<Value, Section> check) {
    return file.find(key).map(Value::items).orElse(List.of()).stream().map(check).toList();
  }
}
