package io.millrace.system.servers;

import static java.util.stream.Collectors.joining;

import io.millrace.compose.KafkaSpec;
import io.millrace.compose.Loopback;
import io.millrace.compose.Server;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** A broker that takes only SASL PLAIN over TLS, and checks ACLs. */
public final class SecuredKafka implements AutoCloseable {
  private static final String LOGIN = "org.apache.kafka.common.security.plain.PlainLoginModule";

  private final ProcessGroup group;
  private final int port = Loopback.freePort();
  private final int controllerPort = Loopback.freePort();
  private final PrivateCa ca;
  private final Credentials admin;

  private SecuredKafka(ProcessGroup group, PrivateCa ca, Credentials admin) {
    this.group = group;
    this.ca = ca;
    this.admin = admin;
  }

  /** The administrator may do anything, and the others only what an ACL allows. */
  public static SecuredKafka start(
      Path dir, PrivateCa ca, Credentials admin, Credentials... others) {
    return ProcessGroup.start(
        dir,
        group -> {
          SecuredKafka kafka = new SecuredKafka(group, ca, admin);
          kafka.startFor(others);
          return kafka;
        });
  }

  /** Starts the broker, or restarts it, with only these users beside the administrator. */
  public void startFor(Credentials... others) {
    group.replace(
        Server.KAFKA.key(), new KafkaSpec(port, controllerPort, brokerSettings(List.of(others))));
  }

  public String bootstrapServers() {
    return Loopback.address(port);
  }

  /** What a Java client needs besides the address. */
  public Map<String, String> clientProperties(Credentials user) {
    return Map.of(
        "security.protocol", "SASL_SSL",
        "sasl.mechanism", "PLAIN",
        "sasl.jaas.config", login(user) + ";",
        "ssl.truststore.type", "PEM",
        "ssl.truststore.location", ca.certificate().toString());
  }

  @Override
  public void close() {
    group.close();
  }

  private Map<String, String> brokerSettings(List<Credentials> others) {
    // The broker is also its own client, when it writes transaction markers.
    String jaas =
        Stream.concat(Stream.of(admin), others.stream())
            .map(user -> " user_%s=%s".formatted(user.username(), quoted(user.password())))
            .collect(joining("", login(admin), ";"));
    return Map.of(
        "authorizer.class.name",
        "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        // The node reaches its own controller without a login.
        "super.users",
        "User:ANONYMOUS;User:" + admin.username(),
        "listener.security.protocol.map",
        "CLIENT:SASL_SSL,CONTROLLER:PLAINTEXT",
        "sasl.enabled.mechanisms",
        "PLAIN",
        "sasl.mechanism.inter.broker.protocol",
        "PLAIN",
        "listener.name.client.plain.sasl.jaas.config",
        jaas,
        "ssl.keystore.type",
        "PEM",
        "ssl.keystore.location",
        ca.serverKey().toString(),
        "ssl.truststore.type",
        "PEM",
        "ssl.truststore.location",
        ca.certificate().toString());
  }

  private static String login(Credentials user) {
    return "%s required username=%s password=%s"
        .formatted(LOGIN, quoted(user.username()), quoted(user.password()));
  }

  private static String quoted(String text) {
    return '"' + text.replace("\\", "\\\\").replace("\"", "\\\"") + '"';
  }
}
