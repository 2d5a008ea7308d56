package io.millrace.compose;

import java.nio.file.Path;
import java.util.Map;

/** A broker that takes only SASL PLAIN over TLS, from one user. */
public final class SecuredKafka implements AutoCloseable {
  private static final String LOGIN = "org.apache.kafka.common.security.plain.PlainLoginModule";

  private final Fleet fleet;
  private final int port = Loopback.freePort();
  private final PrivateCa ca;
  private final Credentials user;

  private SecuredKafka(Fleet fleet, PrivateCa ca, Credentials user) {
    this.fleet = fleet;
    this.ca = ca;
    this.user = user;
  }

  public static SecuredKafka start(Path dir, PrivateCa ca, Credentials user) {
    return Fleet.start(
        dir,
        fleet -> {
          SecuredKafka kafka = new SecuredKafka(fleet, ca, user);
          Recipe recipe = new KafkaRecipe(kafka.port, Loopback.freePort(), kafka.brokerSettings());
          fleet.add(Server.KAFKA.key(), recipe).start();
          return kafka;
        });
  }

  public String bootstrapServers() {
    return Loopback.address(port);
  }

  /** What a Java client needs besides the address. */
  public Map<String, String> clientProperties() {
    return Map.of(
        "security.protocol", "SASL_SSL",
        "sasl.mechanism", "PLAIN",
        "sasl.jaas.config", login() + ";",
        "ssl.truststore.type", "PEM",
        "ssl.truststore.location", ca.certificate().toString());
  }

  @Override
  public void close() {
    fleet.close();
  }

  private Map<String, String> brokerSettings() {
    // The broker is also its own client, when it writes transaction markers.
    String jaas = "%s user_%s=%s;".formatted(login(), user.username(), quoted(user.password()));
    return Map.of(
        "listener.security.protocol.map", "CLIENT:SASL_SSL,CONTROLLER:PLAINTEXT",
        "sasl.enabled.mechanisms", "PLAIN",
        "sasl.mechanism.inter.broker.protocol", "PLAIN",
        "listener.name.client.plain.sasl.jaas.config", jaas,
        "ssl.keystore.type", "PEM",
        "ssl.keystore.location", ca.serverKey().toString(),
        "ssl.truststore.type", "PEM",
        "ssl.truststore.location", ca.certificate().toString());
  }

  private String login() {
    return "%s required username=%s password=%s"
        .formatted(LOGIN, quoted(user.username()), quoted(user.password()));
  }

  private static String quoted(String text) {
    return '"' + text.replace("\\", "\\\\").replace("\"", "\\\"") + '"';
  }
}
