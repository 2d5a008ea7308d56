package io.millrace.compose;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;

/** Ports on the one interface that the servers listen on. */
public final class Loopback {
  public static final String HOST = "127.0.0.1";

  // Below every system's ephemeral range, so that no outgoing connection takes the port of a
  // server while it is down, and below the ports of a MongoDB that the user may start later.
  private static final int FIRST_PORT = 10_000;
  private static final int LAST_PORT = 27_000;
  private static final int ATTEMPTS = 1000;
  private static final int TIMEOUT_MILLIS = 2000;

  // A port stays free until its server has started, and must not be handed out again meanwhile.
  private static final Set<Integer> HANDED_OUT = ConcurrentHashMap.newKeySet();

  private Loopback() {}

  public static int freePort() {
    return ThreadLocalRandom.current()
        .ints(ATTEMPTS, FIRST_PORT, LAST_PORT)
        .filter(port -> isFree(port) && HANDED_OUT.add(port))
        .findFirst()
        .orElseThrow(
            () -> new StackException("Cannot listen on " + HOST + ". Is the interface up?"));
  }

  static boolean isFree(int port) {
    try (ServerSocket socket = new ServerSocket()) {
      socket.setReuseAddress(true);
      socket.bind(endpoint(port));
      return true;
    } catch (IOException e) {
      return false;
    }
  }

  public static boolean accepts(int port) {
    try (Socket socket = new Socket(Proxy.NO_PROXY)) {
      socket.connect(endpoint(port), TIMEOUT_MILLIS);
      return true;
    } catch (IOException e) {
      return false;
    }
  }

  /** The body of the answer, if it is 200 OK. */
  public static Optional<String> get(int port, String path) {
    try {
      HttpURLConnection connection =
          (HttpURLConnection) URI.create(url(port) + path).toURL().openConnection(Proxy.NO_PROXY);
      connection.setConnectTimeout(TIMEOUT_MILLIS);
      connection.setReadTimeout(TIMEOUT_MILLIS);
      try {
        return connection.getResponseCode() == HttpURLConnection.HTTP_OK
            ? Optional.of(new String(connection.getInputStream().readAllBytes(), UTF_8))
            : Optional.empty();
      } finally {
        connection.disconnect();
      }
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  private static InetSocketAddress endpoint(int port) throws IOException {
    return new InetSocketAddress(InetAddress.getByAddress(new byte[] {127, 0, 0, 1}), port);
  }

  public static String address(int port) {
    return HOST + ":" + port;
  }

  public static String url(int port) {
    return "http://" + address(port);
  }
}
