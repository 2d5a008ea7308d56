package io.millrace.system.servers;

import io.millrace.compose.Downloads;
import io.millrace.compose.Loopback;
import io.millrace.compose.ServerDirectory;
import io.millrace.compose.ServerSpec;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;

/** A job manager or task manager, run by Flink's own script, which ends by becoming the JVM. */
record FlinkSpec(Path script, int port, Map<String, String> settings, BooleanSupplier joined)
    implements ServerSpec {
  @Override
  public List<Integer> ports() {
    return List.of(port);
  }

  @Override
  public List<String> prepare(ServerDirectory home, Downloads downloads) {
    List<String> command = new ArrayList<>();
    // These would point the script at some other installation of Flink.
    command.addAll(List.of("env", "-u", "FLINK_HOME", "-u", "FLINK_CONF_DIR"));
    command.add("JVM_ARGS=-Djava.io.tmpdir=" + home.data());
    command.addAll(List.of(script.toString(), "start-foreground"));
    command.addAll(List.of("-D", "io.tmp.dirs=" + home.data()));
    settings.forEach((key, value) -> command.addAll(List.of("-D", key + "=" + value)));
    return command;
  }

  @Override
  public boolean answers() {
    return Loopback.accepts(port) && joined.getAsBoolean();
  }
}
