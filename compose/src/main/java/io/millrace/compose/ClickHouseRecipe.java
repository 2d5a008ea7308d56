package io.millrace.compose;

import com.sun.jna.NativeLibrary;
import java.io.File;
import java.net.URI;
import java.nio.file.Path;
import java.time.ZoneId;
import java.util.List;

/** ClickHouse, whose {@code default} user has this password and may create other users. */
record ClickHouseRecipe(int port, String password, ZoneId zone) implements Recipe {
  private static final int HEAP_MEGABYTES = 32;

  // The library serves HTTP only while a query of its own is running.
  private static final String SERVE =
      "SYSTEM START LISTEN HTTP; SELECT sleepEachRow(1) FROM system.numbers"
          + " SETTINGS max_block_size=1 FORMAT Null";

  private static final String CONFIG =
      """
      <clickhouse>
        <timezone>%s</timezone>
        <logger><level>warning</level></logger>
        <query_log>
          <database>system</database>
          <table>query_log</table>
        </query_log>
        <users_config>%s</users_config>
        <access_control_path>%s</access_control_path>
      </clickhouse>
      """;

  private static final String USERS =
      """
      <clickhouse>
        <profiles><default/></profiles>
        <quotas><default/></quotas>
        <users>
          <default>
            <password>%s</password>
            <networks><ip>127.0.0.1</ip></networks>
            <profile>default</profile>
            <quota>default</quota>
            <access_management>1</access_management>
          </default>
        </users>
      </clickhouse>
      """;

  @Override
  public List<Integer> ports() {
    return List.of(port);
  }

  @Override
  public List<String> prepare(Home home, Downloads downloads) {
    Path library = downloads.clickhouse();
    Path users = Disk.write(home.file("users.xml"), USERS.formatted(xml(password)));
    Path access = Disk.folder(home.data().resolve("access"));
    Path config =
        Disk.write(home.file("config.xml"), CONFIG.formatted(zone, xml(users), xml(access)));
    String classpath =
        codeSource(ClickHouseMain.class) + File.pathSeparator + codeSource(NativeLibrary.class);

    List<String> command = Jvm.command(Jvm.current(), home, HEAP_MEGABYTES);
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

  private static String xml(Object text) {
    return text.toString().replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;");
  }
}
