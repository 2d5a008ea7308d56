package io.millrace.compose;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Apicurio Registry on an H2 file. */
public record RegistrySpec(int port, int managementPort, Map<String, String> overrides)
    implements ServerSpec {
  private static final int HEAP_MEGABYTES = 768;

  @Override
  public List<Integer> ports() {
    return List.of(port, managementPort);
  }

  @Override
  public List<String> prepare(ServerDirectory home, Downloads downloads) {
    Path jar = downloads.apicurio();
    List<String> command = Jvm.command(downloads.apicurioJava(), home, HEAP_MEGABYTES);
    settings(home).forEach((key, value) -> command.add("-D" + key + "=" + value));
    command.addAll(List.of("-jar", jar.toString()));
    return command;
  }

  @Override
  public boolean answers() {
    return Loopback.get(managementPort, "/health/ready").isPresent();
  }

  private Map<String, String> settings(ServerDirectory home) {
    Map<String, String> settings = new TreeMap<>();
    settings.put("quarkus.http.host", Loopback.HOST);
    settings.put("quarkus.http.port", Integer.toString(port));
    settings.put("quarkus.management.host", Loopback.HOST);
    settings.put("quarkus.management.port", Integer.toString(managementPort));
    settings.put("quarkus.log.level", "WARN");
    settings.put("quarkus.log.category.\"io.apicurio\".level", "WARN");
    settings.put("quarkus.http.access-log.enabled", "false");
    settings.put("apicurio.log.level", "WARN");
    settings.put("apicurio.storage.kind", "sql");
    settings.put("apicurio.storage.sql.kind", "h2");
    // By default H2 writes a commit half a second later, and kill -9 would lose a schema in use.
    settings.put(
        "apicurio.datasource.url", "jdbc:h2:file:" + home.data() + "/registry;WRITE_DELAY=0");
    settings.putAll(overrides);
    return settings;
  }
}
