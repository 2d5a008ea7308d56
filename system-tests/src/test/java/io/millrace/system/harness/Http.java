package io.millrace.system.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Base64;

/** HTTP and JSON for the tests. A failure is an {@link AssertionError}, so a wait retries it. */
public final class Http {
  private static final HttpClient CLIENT =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  private static final ObjectMapper JSON = new ObjectMapper();

  private Http() {}

  static JsonNode get(String url) {
    return json(text(url));
  }

  static void delete(String url) {
    send(HttpRequest.newBuilder(URI.create(url)).DELETE());
  }

  public static String text(String url) {
    return new String(send(HttpRequest.newBuilder(URI.create(url))), UTF_8);
  }

  static byte[] post(String url, String contentType, String body) {
    return post(url, contentType, body.getBytes(UTF_8));
  }

  static byte[] post(String url, String contentType, byte[] body) {
    return send(
        HttpRequest.newBuilder(URI.create(url))
            .header("Content-Type", contentType)
            .POST(HttpRequest.BodyPublishers.ofByteArray(body)));
  }

  static JsonNode json(String text) {
    try {
      return JSON.readTree(text);
    } catch (JsonProcessingException e) {
      throw new AssertionError("Not JSON: " + text, e);
    }
  }

  private static byte[] send(HttpRequest.Builder builder) {
    String login = builder.build().uri().getUserInfo();
    if (login != null) {
      builder.header(
          "Authorization", "Basic " + Base64.getEncoder().encodeToString(login.getBytes(UTF_8)));
    }
    HttpRequest request = builder.timeout(Duration.ofSeconds(60)).build();
    try {
      HttpResponse<byte[]> response = CLIENT.send(request, HttpResponse.BodyHandlers.ofByteArray());
      if (response.statusCode() / 100 != 2) {
        throw new AssertionError(
            "HTTP " + response.statusCode() + ": " + new String(response.body(), UTF_8));
      }
      return response.body();
    } catch (IOException e) {
      throw new AssertionError("No answer from " + request.uri(), e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException(e);
    }
  }
}
