package io.millrace.system.harness;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Builds a pipeline file. Values are YAML as a user would type it. Edits reach the next launch. */
public final class PipelineFile {
  private final String database;
  private final Map<String, Map<String, String>> sections = new LinkedHashMap<>();
  private final List<String> routes = new ArrayList<>();
  private final List<String> transforms = new ArrayList<>();

  PipelineFile(String database) {
    this.database = database;
  }

  public PipelineFile source(String key, Object value) {
    return set("source", key, value);
  }

  public PipelineFile kafka(String key, Object value) {
    return set("kafka", key, value);
  }

  public PipelineFile sink(String key, Object value) {
    return set("sink", key, value);
  }

  public PipelineFile pipeline(String key, Object value) {
    return set("pipeline", key, value);
  }

  /** Points the file at one MongoDB server, such as a proxy, and keeps the driver from others. */
  public PipelineFile mongoAt(String address) {
    return source("uri", "mongodb://" + address + "/?directConnection=true");
  }

  public PipelineFile registryAt(String address) {
    return kafka("registry.url", "http://" + address);
  }

  public PipelineFile clickHouseAt(String address) {
    return sink("jdbc-url", "jdbc:clickhouse://" + address);
  }

  /** Routes a collection to its default table, with options such as {@code deletes: ignore}. */
  public PipelineFile route(Source source, String... options) {
    return route(source.namespace(), source.table(), options);
  }

  public PipelineFile route(String sourceTable, Table table, String... options) {
    routes.add(entry(sourceTable, "sink-table: " + table.routedName()) + indent(options));
    return this;
  }

  public PipelineFile transform(String sourceTable, String... rules) {
    transforms.add(entry(sourceTable, rules));
    return this;
  }

  public PipelineFile withoutTransforms() {
    transforms.clear();
    return this;
  }

  /** Selects every database whose name begins with the pipeline's. */
  public PipelineFile selectSiblingDatabases() {
    return source("database", database + ".*");
  }

  /** A copy, for a launch that should see a different file than the others. */
  public PipelineFile copy() {
    PipelineFile copy = new PipelineFile(database);
    sections.forEach((name, keys) -> copy.sections.put(name, new LinkedHashMap<>(keys)));
    copy.routes.addAll(routes);
    copy.transforms.addAll(transforms);
    return copy;
  }

  /** Removes sections, as for a job that is given only its own. */
  public PipelineFile without(String... names) {
    for (String name : names) {
      sections.remove(name);
      if (name.equals("route")) {
        routes.clear();
      }
    }
    return this;
  }

  public String value(String section, String key) {
    return sections.get(section).get(key);
  }

  String yaml() {
    StringBuilder yaml = new StringBuilder();
    sections.forEach(
        (name, keys) -> {
          yaml.append(name).append(":\n");
          keys.forEach((key, value) -> yaml.append("  " + key + ": " + value + "\n"));
        });
    if (!transforms.isEmpty()) {
      yaml.append("transform:\n").append(String.join("", transforms));
    }
    if (!routes.isEmpty()) {
      yaml.append("route:\n").append(String.join("", routes));
    }
    return yaml.toString();
  }

  private PipelineFile set(String section, String key, Object value) {
    sections.computeIfAbsent(section, unused -> new LinkedHashMap<>()).put(key, value.toString());
    return this;
  }

  private static String entry(String sourceTable, String... lines) {
    return "  - source-table: " + sourceTable + "\n" + indent(lines);
  }

  private static String indent(String... lines) {
    return String.join("\n", lines).indent(4);
  }
}
