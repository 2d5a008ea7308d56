package io.millrace.compose;

import static java.util.stream.Collectors.joining;

import com.sun.jna.NativeLibrary;
import java.io.File;
import java.net.URI;
import java.nio.file.Path;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * ClickHouse. The embedded build has no writable access storage, so {@code CREATE USER} fails and
 * users are given here. With none, {@code default} has every privilege and no password. With any,
 * {@code default} can do no more than the library itself needs.
 */
record ClickHouseRecipe(int port, ZoneId zone, List<ClickHouseUser> users) implements Recipe {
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
          <default>
            <password></password>
            <networks><ip>127.0.0.1</ip></networks>
            <profile>default</profile>
            <quota>default</quota>
            %s
          </default>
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

  @Override
  public List<Integer> ports() {
    return List.of(port);
  }

  @Override
  public List<String> prepare(Home home, Downloads downloads) {
    Path library = downloads.clickhouse();
    Path usersFile = Disk.write(home.file("users.xml"), usersXml());
    Path config = Disk.write(home.file("config.xml"), CONFIG.formatted(xml(usersFile)));
    // This build forgets the system tables' definitions, and will not create one over old files.
    Disk.delete(home.data().resolve("data/system"));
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

  private String usersXml() {
    // The library logs itself in as default, from the loopback address and with no password.
    String defaultGrants =
        users.isEmpty()
            ? "<access_management>1</access_management>"
            : grantsXml(List.of("GRANT SYSTEM LISTEN ON *.*", "GRANT SELECT ON system.numbers"));
    return USERS.formatted(
        defaultGrants, users.stream().map(ClickHouseRecipe::userXml).collect(joining()));
  }

  private static String userXml(ClickHouseUser user) {
    Credentials login = user.credentials();
    return USER.formatted(login.username(), xml(login.password()), grantsXml(user.grants()));
  }

  private static String grantsXml(List<String> grants) {
    // A user with no grants listed would get every privilege.
    return Stream.concat(Stream.of("GRANT USAGE ON *.*"), grants.stream())
        .map(grant -> "<query>" + xml(grant) + "</query>")
        .collect(joining("", "<grants>", "</grants>"));
  }

  /** The jar or folder that holds a class, in a checkout and in an unpacked archive alike. */
  private static Path codeSource(Class<?> type) {
    return Path.of(URI.create(type.getProtectionDomain().getCodeSource().getLocation().toString()));
  }

  private static String xml(Object text) {
    return text.toString().replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;");
  }
}
