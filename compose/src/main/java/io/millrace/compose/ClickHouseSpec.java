package io.millrace.compose;

import com.sun.jna.NativeLibrary;
import java.io.File;
import java.net.URI;
import java.nio.file.Path;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;

/**
 * ClickHouse's embedded build. It has no writable access storage, so {@code CREATE USER} fails.
 *
 * @param users elements from {@link #user}. The library logs itself in as {@code default}, with no
 *     password, so that must be one of them
 */
public record ClickHouseSpec(int port, ZoneId zone, List<String> users) implements ServerSpec {
  private static final int HEAP_MEGABYTES = 32;

  // The library serves HTTP only while a query of its own is running.
  private static final String SERVE =
      "SYSTEM START LISTEN HTTP; SELECT sleepEachRow(1) FROM system.numbers"
          + " SETTINGS max_block_size=1 FORMAT Null";

  private static final String CONFIG =
      """
      <clickhouse>
        <query_log>
          <database>system</database>
          <table>query_log</table>
        </query_log>
        <users_config>%s</users_config>
      </clickhouse>
      """;

  private static final String USERS =
      """
      <clickhouse>
        <profiles><default/></profiles>
        <quotas><default/></quotas>
        <users>
      %s  </users>
      </clickhouse>
      """;

  private static final String USER =
      """
          <%1$s>
            <password>%2$s</password>
            <networks><ip>127.0.0.1</ip></networks>
            <profile>default</profile>
            <quota>default</quota>
            %3$s
          </%1$s>
      """;

  /** A server whose only user is {@code default}, with every privilege. */
  public static ClickHouseSpec open(int port, ZoneId zone) {
    return new ClickHouseSpec(
        port, zone, List.of(user("default", "", "<access_management>1</access_management>")));
  }

  /** One user's element of {@code users.xml}. */
  public static String user(String name, String password, String privilegesXml) {
    return USER.formatted(name, xml(password), privilegesXml);
  }

  @Override
  public List<Integer> ports() {
    return List.of(port);
  }

  @Override
  public List<String> prepare(ServerDirectory home, Downloads downloads) {
    Path library = downloads.clickhouse();
    Path usersFile =
        FileUtils.write(home.file("users.xml"), USERS.formatted(String.join("", users)));
    Path config = FileUtils.write(home.file("config.xml"), CONFIG.formatted(xml(usersFile)));
    // This build forgets the system tables' definitions, and will not create one over old files.
    FileUtils.delete(home.data().resolve("data/system"));
    String classpath =
        codeSource(ClickHouseMain.class) + File.pathSeparator + codeSource(NativeLibrary.class);

    // The embedded build ignores a time zone in its configuration.
    List<String> command = new ArrayList<>(List.of("env", "TZ=" + zone));
    command.addAll(Jvm.command(Jvm.current(), home, HEAP_MEGABYTES));
    // SIGTERM then ends the process at once. An orderly exit would run the library's destructors
    // under its live threads.
    command.add("-Xrs");
    command.addAll(List.of("-cp", classpath, ClickHouseMain.class.getName(), library.toString()));
    command.add("clickhouse");
    command.add("--path=" + home.data());
    command.add("--config-file=" + config);
    command.add("--log-level=warning");
    command.add("--listen_host=" + Loopback.HOST);
    command.add("--http_port=" + port);
    command.add("--query=" + SERVE);
    return command;
  }

  @Override
  public boolean answers() {
    return Loopback.get(port, "/ping").isPresent();
  }

  /** The jar or folder that holds a class, in a checkout and in an unpacked archive alike. */
  private static Path codeSource(Class<?> type) {
    return Path.of(URI.create(type.getProtectionDomain().getCodeSource().getLocation().toString()));
  }

  /** Escapes the text of an element. */
  public static String xml(Object text) {
    return text.toString().replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;");
  }
}
