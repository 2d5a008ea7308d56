package io.millrace.runtime.check;

import io.millrace.runtime.config.KafkaSettings;
import io.millrace.runtime.kafka.KafkaClients;
import io.millrace.runtime.registry.Registry;
import io.millrace.runtime.retry.Failures;
import io.millrace.schemas.MillraceException;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.AuthenticationException;

/** The checks of Kafka and the registry that both jobs need. */
public final class KafkaChecks {

  private static final String REGISTRY = "Registry";

  private KafkaChecks() {}

  public static Finding brokers(KafkaSettings kafka) {
    Admin admin = null;
    try {
      admin = KafkaClients.admin(kafka);
      int brokers = admin.describeCluster().nodes().get().size();
      // Goes to the address that a broker advertises, which the bootstrap address does not prove.
      admin.listTopics().names().get();
      return Finding.ok(
          KafkaClients.SERVER, "%d broker(s) at %s".formatted(brokers, kafka.bootstrapServers()));
    } catch (ExecutionException | KafkaException e) {
      Throwable cause = e;
      while (cause.getCause() != null && !(cause instanceof AuthenticationException)) {
        cause = cause.getCause();
      }
      String error = Failures.describe(cause);
      if (cause instanceof AuthenticationException
          || (admin == null && !error.contains("bootstrap"))) {
        // A JAAS error quotes the text around it, which may be the password.
        return Finding.failed(
            KafkaClients.SERVER,
            "Cannot connect to %s: %s."
                .formatted(
                    kafka.bootstrapServers(),
                    error.contains("JAAS") ? "sasl.jaas.config is missing or malformed" : error),
            "Correct the security settings under kafka.properties.");
      }
      return Finding.unreachable(
          KafkaClients.SERVER,
          "%s does not answer.".formatted(kafka.bootstrapServers()),
          "Check kafka.bootstrap.servers, security.protocol under kafka.properties, and that this"
              + " machine can reach the broker's advertised.listeners.");
    } catch (InterruptedException e) {
      throw Failures.unchecked(e);
    } finally {
      if (admin != null) {
        admin.close(Duration.ZERO);
      }
    }
  }

  public static Finding registry(KafkaSettings kafka) {
    String url = kafka.registryUrl();
    try {
      return new Registry(kafka)
          .version()
          .map(version -> Finding.ok(REGISTRY, "Apicurio " + version + " at " + url))
          .orElse(
              Finding.failed(
                  REGISTRY,
                  url + " is not an Apicurio Registry 3.",
                  "Set kafka.registry.url to its base URL, such as http://registry:8080."));
    } catch (MillraceException e) {
      return Finding.failed(REGISTRY, Failures.describe(e), "");
    } catch (InterruptedException e) {
      throw Failures.unchecked(e);
    } catch (IOException e) {
      return Finding.unreachable(
          REGISTRY,
          "%s does not answer: %s.".formatted(url, Failures.describe(e)),
          "Start the registry, or correct kafka.registry.url.");
    }
  }
}
