package io.millrace.compose;

import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;

/** One KRaft node that is both broker and controller. */
public record KafkaSpec(int port, int controllerPort, Map<String, String> overrides)
    implements ServerSpec {
  /** The heap grows only as it has to: 10,000 partitions keep 0.8 GB alive. */
  private static final int HEAP_MEGABYTES = 2048;

  /** What a lone broker needs for transactions, and what makes clean-up prompt. */
  public static final Map<String, String> SINGLE_NODE =
      Map.of(
          "offsets.topic.replication.factor", "1",
          "offsets.topic.num.partitions", "2",
          "transaction.state.log.replication.factor", "1",
          "transaction.state.log.min.isr", "1",
          "transaction.state.log.num.partitions", "2",
          "group.initial.rebalance.delay.ms", "0",
          "log.cleaner.backoff.ms", "500",
          "transaction.abort.timed.out.transaction.cleanup.interval.ms", "1000");

  @Override
  public List<Integer> ports() {
    return List.of(port, controllerPort);
  }

  @Override
  public List<String> prepare(ServerDirectory home, Downloads downloads) {
    String classpath = downloads.kafka() + "/*";
    Path config = FileUtils.writeProperties(home.file("server.properties"), settings(home));
    if (!Files.exists(home.data().resolve("meta.properties"))) {
      new Executable(Jvm.current())
          .run(
              home.path(),
              "-XX:TieredStopAtLevel=1",
              "-cp",
              classpath,
              "kafka.tools.StorageTool",
              "format",
              "--cluster-id=" + overrides.getOrDefault("cluster.id", newClusterId()),
              "--config=" + config);
    }
    List<String> command = Jvm.command(Jvm.current(), home, HEAP_MEGABYTES);
    command.add("-Xms512m");
    command.add("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn");
    command.add("-Dorg.slf4j.simpleLogger.showDateTime=true");
    command.add("-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd'T'HH:mm:ss.SSS");
    command.addAll(List.of("-cp", classpath, "kafka.Kafka", config.toString()));
    return command;
  }

  /** The broker opens its port last, once the controller has let it in. */
  @Override
  public boolean answers() {
    return Loopback.accepts(port);
  }

  private Map<String, String> settings(ServerDirectory home) {
    String controller = Loopback.address(controllerPort);
    Map<String, String> settings = new TreeMap<>(SINGLE_NODE);
    settings.put("process.roles", "broker,controller");
    settings.put("node.id", "1");
    settings.put("log.dirs", home.data().toString());
    settings.put("listeners", "CLIENT://" + Loopback.address(port) + ",CONTROLLER://" + controller);
    settings.put("listener.security.protocol.map", "CLIENT:PLAINTEXT,CONTROLLER:PLAINTEXT");
    settings.put("inter.broker.listener.name", "CLIENT");
    settings.put("controller.listener.names", "CONTROLLER");
    settings.put("controller.quorum.voters", "1@" + controller);
    settings.putAll(overrides);
    return settings;
  }

  /** Sixteen bytes in base 64, as Kafka wants. */
  public static String newClusterId() {
    UUID id = UUID.randomUUID();
    ByteBuffer bytes = ByteBuffer.allocate(2 * Long.BYTES);
    bytes.putLong(id.getMostSignificantBits()).putLong(id.getLeastSignificantBits());
    return Base64.getUrlEncoder().withoutPadding().encodeToString(bytes.array());
  }
}
