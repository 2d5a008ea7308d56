package io.millrace.system.servers;

import io.millrace.compose.Downloads;
import io.millrace.compose.Loopback;
import io.millrace.compose.ReplicaSet;
import io.millrace.compose.ServerDirectory;
import io.millrace.compose.ServerSpec;
import java.util.ArrayList;
import java.util.List;

/** A sharded cluster's router. It answers only once the config servers have a primary. */
record MongosSpec(MongoVersion version, int port, ReplicaSet config, List<String> options)
    implements ServerSpec {
  @Override
  public List<Integer> ports() {
    return List.of(port);
  }

  @Override
  public List<String> prepare(ServerDirectory home, Downloads downloads) {
    List<String> command = new ArrayList<>();
    command.add(downloads.mongodb(version.release()).resolve("mongos").toString());
    // A router has no data folder that would name its home.
    command.add("--pidfilepath=" + home.file("mongos.pid"));
    command.add("--configdb=" + config.name() + "/" + config.hosts());
    command.add("--bind_ip=" + Loopback.HOST);
    command.add("--port=" + port);
    command.addAll(List.of("--nounixsocket", "--quiet"));
    command.addAll(options);
    return command;
  }

  @Override
  public boolean answers() {
    return Loopback.accepts(port);
  }
}
