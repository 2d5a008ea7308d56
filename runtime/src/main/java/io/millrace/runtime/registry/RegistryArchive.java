package io.millrace.runtime.registry;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.runtime.control.SchemaCopy;
import io.millrace.schemas.Json;
import io.millrace.schemas.names.Names;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.time.Instant;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

/** Schemas in Apicurio's export format, which is the only way to register them under given ids. */
final class RegistryArchive {
  private final Map<String, String> files = new TreeMap<>();

  private final long now;

  private RegistryArchive(long now) {
    this.now = now;
  }

  static byte[] of(Collection<SchemaCopy> schemas, Instant createdAt) throws IOException {
    RegistryArchive archive = new RegistryArchive(createdAt.toEpochMilli());
    archive.add("manifest.Manifest", Map.of("systemVersion", "3", "exportVersion", "3.0"));
    schemas.stream()
        .sorted(Comparator.comparingInt(SchemaCopy::version))
        .collect(Collectors.groupingBy(SchemaCopy::subject))
        .forEach(archive::addSubject);
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ZipOutputStream zip = new ZipOutputStream(bytes)) {
      for (Map.Entry<String, String> file : archive.files.entrySet()) {
        zip.putNextEntry(new ZipEntry(file.getKey()));
        zip.write(file.getValue().getBytes(UTF_8));
      }
    }
    return bytes.toByteArray();
  }

  private void addSubject(String subject, List<SchemaCopy> versions) {
    String name = Names.digest(subject);

    add(
        name + ".Artifact",
        Map.of("artifactId", subject, "artifactType", "AVRO", "createdOn", now, "modifiedOn", now));
    add(
        name + ".ArtifactRule",
        Map.of("artifactId", subject, "type", "COMPATIBILITY", "configuration", Registry.RULE));
    add(
        name + ".Branch",
        Map.of(
            "artifactId",
            subject,
            "branchId",
            "latest",
            "systemDefined",
            true,
            "versions",
            versions.stream().map(copy -> Integer.toString(copy.version())).toList()));
    for (SchemaCopy copy : versions) {
      add(
          name + "-" + copy.version() + ".ArtifactVersion",
          Map.of(
              "artifactId",
              subject,
              "version",
              Integer.toString(copy.version()),
              "versionOrder",
              copy.version(),
              "state",
              "ENABLED",
              "contentId",
              copy.id(),
              "createdOn",
              now,
              "modifiedOn",
              now));
      add(
          copy.id() + ".Content",
          Map.of(
              "contentId",
              copy.id(),
              "contentHash",
              Names.digest(copy.text()),
              "artifactType",
              "AVRO",
              "contentType",
              "application/json"));
      files.put(copy.id() + ".Content.data", copy.text());
    }
  }

  private void add(String name, Map<String, Object> entity) {
    files.put(name + ".json", Json.write(entity));
  }
}
