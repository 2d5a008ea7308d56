package io.millrace.compose;

import java.util.ArrayList;
import java.util.List;

/** One {@code mongod}. It answers before it has joined a replica set. */
record MongodRecipe(MongoVersion version, int port, List<String> options) implements Recipe {
  @Override
  public List<Integer> ports() {
    return List.of(port);
  }

  @Override
  public List<String> prepare(Home home, Downloads downloads) {
    List<String> command = new ArrayList<>();
    command.add(downloads.mongodb(version).resolve("mongod").toString());
    command.add("--dbpath=" + home.data());
    command.add("--bind_ip=" + Loopback.HOST);
    command.add("--port=" + port);
    command.addAll(List.of("--nounixsocket", "--quiet", "--slowms=10000"));
    command.add("--setParameter=diagnosticDataCollectionEnabled=false");
    if (version != MongoVersion.V4_2) {
      // Otherwise SIGTERM is followed by 15 s of waiting for clients.
      command.add("--setParameter=shutdownTimeoutMillisForSignaledShutdown=100");
    }
    command.addAll(options);
    return command;
  }

  @Override
  public boolean answers() {
    return Loopback.accepts(port);
  }
}
