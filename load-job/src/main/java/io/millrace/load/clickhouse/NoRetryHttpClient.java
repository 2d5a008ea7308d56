package io.millrace.load.clickhouse;

import com.clickhouse.client.api.Client;
import com.clickhouse.client.api.internal.HttpAPIClientHelper;
import java.io.IOException;
import java.lang.reflect.Field;
import org.apache.hc.client5.http.impl.classic.CloseableHttpClient;
import org.apache.hc.client5.http.impl.classic.CloseableHttpResponse;
import org.apache.hc.core5.http.ClassicHttpRequest;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.HttpHost;
import org.apache.hc.core5.http.io.entity.HttpEntityWrapper;
import org.apache.hc.core5.http.protocol.HttpContext;
import org.apache.hc.core5.io.CloseMode;

/**
 * Stands between ClickHouse's client and its HTTP library, which by itself repeats a request that
 * is answered with 429 or 503. A repeated {@code EXCHANGE} undoes the first. The client has no
 * option for that, so this takes the place of a private field, and the client's version is pinned.
 */
final class NoRetryHttpClient extends CloseableHttpClient {
  private static final String SERVERS_OWN_HEADER = "X-ClickHouse-Query-Id";

  private final CloseableHttpClient http;

  private NoRetryHttpClient(CloseableHttpClient http) {
    this.http = http;
  }

  static Client install(Client client) {
    try {
      Object helper = field(Client.class, "httpClientHelper").get(client);
      Field http = field(HttpAPIClientHelper.class, "httpClient");
      http.set(helper, new NoRetryHttpClient((CloseableHttpClient) http.get(helper)));
      return client;
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(
          "ClickHouse's client is not the version that Millrace was built for", e);
    }
  }

  private static Field field(Class<?> type, String name) throws NoSuchFieldException {
    Field field = type.getDeclaredField(name);
    field.setAccessible(true);
    return field;
  }

  @Override
  protected CloseableHttpResponse doExecute(
      HttpHost host, ClassicHttpRequest request, HttpContext context) throws IOException {
    request.setEntity(
        new HttpEntityWrapper(request.getEntity()) {
          @Override
          public boolean isRepeatable() {
            return false;
          }
        });
    ClassicHttpResponse response = http.executeOpen(host, request, context);
    // Otherwise a proxy's own page would pass for the acknowledgement of an insert.
    if (response.getCode() < 400 && !response.containsHeader(SERVERS_OWN_HEADER)) {
      response.close();
      throw new IOException(
          "HTTP %d without ClickHouse's header %s"
              .formatted(response.getCode(), SERVERS_OWN_HEADER));
    }
    return CloseableHttpResponse.adapt(response);
  }

  @Override
  public void close(CloseMode mode) {
    http.close(mode);
  }

  @Override
  public void close() throws IOException {
    http.close();
  }
}
