package io.millrace.runtime.registry;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.runtime.config.KafkaSettings;
import io.millrace.runtime.control.SchemaCopy;
import io.millrace.runtime.retry.LoginRefusedException;
import io.millrace.schemas.Json;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Apicurio Registry's own API. A subject is an artifact of the default group and an id is a content
 * id, which is how its Confluent-compatible API shows them. An IOException may be retried.
 */
public final class Registry {
  public static final String SERVER = "the schema registry";
  static final String RULE = "BACKWARD_TRANSITIVE";

  private static final String ARTIFACTS = "/groups/default/artifacts";
  private static final Duration TIMEOUT = Duration.ofSeconds(20);
  private static final int NOT_FOUND = 404;
  private static final int CONFLICT = 409;
  private static final Set<Integer> REFUSED = Set.of(400, CONFLICT, 413, 422);

  /** Shared, and made on first use: a client owns a thread and cannot be closed on Java 17. */
  private static final class Http {
    static final HttpClient CLIENT =
        HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .connectTimeout(TIMEOUT)
            .build();
  }

  private final KafkaSettings settings;

  public Registry(KafkaSettings settings) {
    this.settings = settings;
  }

  /** The server's version, once it has accepted our credentials; empty if it is not Apicurio 3. */
  public Optional<String> version() throws IOException, InterruptedException {
    get("/search/artifacts?limit=1");
    return get("/system/info").map(info -> Json.tree(info).path("version").asText());
  }

  public Optional<String> content(int id) throws IOException, InterruptedException {
    return get("/ids/contentIds/" + id);
  }

  public Optional<SchemaCopy> find(String subject, int version)
      throws IOException, InterruptedException {
    Optional<String> found = get(ARTIFACTS + "/" + subject + "/versions/" + version);
    if (found.isEmpty()) {
      return Optional.empty();
    }
    int id = Json.tree(found.get()).path("contentId").asInt();
    return content(id).map(text -> new SchemaCopy(subject, version, id, text));
  }

  /** Creates this very version number, and does nothing if someone else has. */
  public void create(String subject, int version, String text)
      throws IOException, InterruptedException {
    Map<String, Object> body =
        Map.of(
            "version",
            Integer.toString(version),
            "content",
            Map.of("content", text, "contentType", "application/json"));
    HttpResponse<String> response =
        version == 1
            ? post(
                ARTIFACTS,
                Map.of("artifactId", subject, "artifactType", "AVRO", "firstVersion", body))
            : post(ARTIFACTS + "/" + subject + "/versions", body);
    // A loser's schema may also break the rule against the winner's, so look before giving up.
    if (response.statusCode() >= 300 && find(subject, version).isEmpty()) {
      if (REFUSED.contains(response.statusCode())) {
        throw new SchemaRefusedException(
            "The schema registry refuses version %d of %s (HTTP %d). Check the rules of that subject, and the registry's limits."
                .formatted(version, subject, response.statusCode()));
      }
      throw failure(response);
    }
  }

  public void requireCompatibility(String subject) throws IOException, InterruptedException {
    HttpResponse<String> response =
        post(
            ARTIFACTS + "/" + subject + "/rules",
            Map.of("ruleType", "COMPATIBILITY", "config", RULE));
    if (response.statusCode() >= 300 && response.statusCode() != CONFLICT) {
      throw failure(response);
    }
  }

  /**
   * Imports schemas under their ids. The registry silently passes over a schema whose id it has, or
   * whose text it has under another id, so the caller must look at the result.
   */
  public void restore(Collection<SchemaCopy> schemas, Instant createdAt)
      throws IOException, InterruptedException {
    HttpResponse<String> response =
        send(
            request("/admin/import?requireEmptyRegistry=false")
                .header("Content-Type", "application/zip")
                .header("X-Registry-Preserve-GlobalId", "false")
                .header("X-Registry-Preserve-ContentId", "true")
                .POST(BodyPublishers.ofByteArray(RegistryArchive.of(schemas, createdAt))));
    if (response.statusCode() >= 300) {
      throw failure(response);
    }
  }

  /** Deletes a subject for good. Apicurio's own API does that only if it has been allowed to. */
  public void delete(String subject) throws IOException, InterruptedException {
    for (String query : List.of("", "?permanent=true")) {
      HttpResponse<String> response =
          send(request("/apis/ccompat/v7", "/subjects/" + subject + query).DELETE());
      if (response.statusCode() >= 300 && response.statusCode() != NOT_FOUND) {
        throw failure(response);
      }
    }
  }

  private Optional<String> get(String path) throws IOException, InterruptedException {
    HttpResponse<String> response = send(request(path));
    if (response.statusCode() >= 300 && response.statusCode() != NOT_FOUND) {
      throw failure(response);
    }
    return response.statusCode() == NOT_FOUND ? Optional.empty() : Optional.of(response.body());
  }

  private HttpResponse<String> post(String path, Object body)
      throws IOException, InterruptedException {
    return send(
        request(path)
            .header("Content-Type", "application/json")
            .POST(BodyPublishers.ofString(Json.write(body))));
  }

  private HttpRequest.Builder request(String path) {
    return request("/apis/registry/v3", path);
  }

  private HttpRequest.Builder request(String api, String path) {
    HttpRequest.Builder request =
        HttpRequest.newBuilder(URI.create(settings.registryUrl() + api + path)).timeout(TIMEOUT);
    if (settings.registryUsername() != null && settings.registryPassword() != null) {
      String pair = settings.registryUsername() + ":" + settings.registryPassword().reveal();
      request.header(
          "Authorization", "Basic " + Base64.getEncoder().encodeToString(pair.getBytes(UTF_8)));
    }
    return request;
  }

  private HttpResponse<String> send(HttpRequest.Builder request)
      throws IOException, InterruptedException {
    HttpResponse<String> response =
        Http.CLIENT.send(request.build(), HttpResponse.BodyHandlers.ofString(UTF_8));
    if (response.statusCode() == 401 || response.statusCode() == 403) {
      throw new LoginRefusedException(
          "The schema registry at %s refuses %s (HTTP %d). Check kafka.registry.username and"
                  .formatted(
                      settings.registryUrl(), response.uri().getPath(), response.statusCode())
              + " kafka.registry.password, and that user's role.");
    }
    return response;
  }

  private static IOException failure(HttpResponse<String> response) {
    return new IOException(
        "HTTP %d for %s: %s"
            .formatted(response.statusCode(), response.uri().getPath(), response.body()));
  }
}
