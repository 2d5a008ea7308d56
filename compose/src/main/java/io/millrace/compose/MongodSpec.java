package io.millrace.compose;

import java.util.ArrayList;
import java.util.List;

/** One {@code mongod}. It answers before it has joined a replica set. */
public record MongodSpec(String release, int port, List<String> options) implements ServerSpec {
  @Override
  public List<Integer> ports() {
    return List.of(port);
  }

  @Override
  public List<String> prepare(ServerDirectory home, Downloads downloads) {
    List<String> command = new ArrayList<>();
    command.add(downloads.mongodb(release).resolve("mongod").toString());
    command.add("--dbpath=" + home.data());
    command.add("--bind_ip=" + Loopback.HOST);
    command.add("--port=" + port);
    command.addAll(List.of("--nounixsocket", "--quiet", "--slowms=10000"));
    command.add("--setParameter=diagnosticDataCollectionEnabled=false");

    command.addAll(options);
    return command;
  }

  @Override
  public boolean answers() {
    return Loopback.accepts(port);
  }
}
