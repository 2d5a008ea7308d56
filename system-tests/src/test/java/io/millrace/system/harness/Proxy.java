package io.millrace.system.harness;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** A loopback TCP proxy in front of one of the tests' servers, which fails on request. */
public final class Proxy implements AutoCloseable {
  private static final int BUFFER_BYTES = 64 * 1024;
  private static final int LARGE_REPLY_BYTES = 32 * 1024;
  private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

  private final ServerSocket listener;
  private final Set<Link> links = ConcurrentHashMap.newKeySet();
  private volatile Destination destination;
  private volatile boolean hidingTopicIds;
  private final boolean kafka;
  private boolean losingCommits;
  private int lostCommits;
  private boolean cut;
  private boolean stalled;
  private boolean holding;
  private int refusals;
  private String slowMarker = "";
  private Duration slowDelay = Duration.ZERO;
  private long allowanceBytes = Long.MAX_VALUE;
  private @Nullable Trap trap;

  /** A proxy for a loopback server, given as a URL or as {@code host:port}. */
  public Proxy(String server) {
    this(fixed(portOf(server)), false);
  }

  /** A SOCKS proxy, for a client that finds the members of a cluster by itself. */
  public static Proxy socks(List<String> servers) {
    return new Proxy(new Socks(servers.stream().map(Proxy::portOf).toList())::handshake, false);
  }

  /** A proxy for a lone Kafka broker. */
  public static Proxy kafka(String broker) {
    return new Proxy(fixed(portOf(broker)), true);
  }

  private Proxy(Destination destination, boolean kafka) {
    this.kafka = kafka;
    this.destination = destination;
    try {
      this.listener = new ServerSocket(0, 128, LOOPBACK);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    inBackground(this::accept);
  }

  /** Where clients connect, as {@code host:port}. */
  public String address() {
    return "127.0.0.1:" + listener.getLocalPort();
  }

  /** Closes every connection, and each new one, until {@link #heal}. */
  public synchronized void cut() {
    cut = true;
    refusals = 0;
    links.forEach(Link::close);
  }

  /** How many connections have been turned away since the cut. */
  public synchronized int refusals() {
    return refusals;
  }

  /** Keeps connections open but passes nothing, until {@link #heal}. */
  public synchronized void stall() {
    stalled = true;
    holding = false;
  }

  /**
   * Passes this many more bytes of replies, then holds the large ones. That stops a scan in
   * mid-chunk, while pings and small commands still work.
   */
  public synchronized void holdLargeRepliesAfter(long bytes) {
    allowanceBytes = bytes;
    holding = false;
    notifyAll();
  }

  /** Whether the last stall or hold has kept some bytes waiting. */
  public synchronized boolean isHolding() {
    return holding;
  }

  /** Lets the server act on the next such request, then closes the connection unanswered. */
  public Trap swallowReplyTo(String marker) {
    return set(new Trap(Trap.Kind.SWALLOW_REPLY, marker, 1, ""));
  }

  /** Lets the server act on the next such request, and holds its reply until {@link #heal}. */
  public Trap holdReplyTo(String marker) {
    return set(new Trap(Trap.Kind.HOLD_REPLY, marker, 1, ""));
  }

  /** Passes the reply that is held, and holds that of the next such request. */
  public synchronized Trap releaseAndHoldReplyTo(String marker) {
    notifyAll();
    return holdReplyTo(marker);
  }

  /** Answers the next such requests with an HTTP error, in the server's place. */
  public Trap answer(String marker, int times, int status, String body) {
    return set(new Trap(Trap.Kind.ANSWER, marker, times, http(status, "", body)));
  }

  /** Lets the server act on the next such requests, and passes on only its header and a status. */
  public Trap replaceReplyTo(String marker, int times, int status) {
    return set(
        new Trap(
            Trap.Kind.REPLACE_REPLY,
            marker,
            times,
            http(status, "X-ClickHouse-Query-Id: 1\r\n", "")));
  }

  /** Closes every connection, and takes new ones to another of the tests' servers. */
  public synchronized void redirect(String server) {
    destination = fixed(portOf(server));
    links.forEach(Link::close);
  }

  /** Has later connections see a broker from before topics had ids. */
  public void hideTopicIds() {
    hidingTopicIds = true;
  }

  private static String http(int status, String headers, String body) {
    return "HTTP/1.1 %d Error\r\n%sContent-Type: text/plain\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s"
        .formatted(status, headers, body.length(), body);
  }

  /** Makes the server seem to take this long over each such request, until {@link #heal}. */
  public synchronized void slowDown(String marker, Duration delay) {
    slowMarker = marker;
    slowDelay = delay;
  }

  /** Keeps each request to end a transaction from Kafka, until {@link #heal}. */
  public synchronized void loseCommits() {
    losingCommits = true;
  }

  public synchronized int lostCommits() {
    return lostCommits;
  }

  /** Ends every fault. */
  public synchronized void heal() {
    losingCommits = false;
    cut = false;
    stalled = false;
    slowDelay = Duration.ZERO;
    trap = null;
    holdLargeRepliesAfter(Long.MAX_VALUE);
  }

  @Override
  public void close() {
    closeQuietly(listener);
    links.forEach(Link::close);
    heal();
  }

  private synchronized Trap set(Trap next) {
    trap = next;
    return next;
  }

  private void accept() throws IOException {
    while (!listener.isClosed()) {
      Socket client = listener.accept();
      inBackground(() -> link(client, destination.portFor(client)));
    }
  }

  private synchronized void link(Socket client, int serverPort) {
    if (cut) {
      refusals++;
      closeQuietly(client);
      return;
    }
    try {
      Socket server = new Socket(LOOPBACK, serverPort);
      client.setTcpNoDelay(true);
      server.setTcpNoDelay(true);
      Link link = new Link(client, server);
      links.add(link);
      inBackground(link::passRequests);
      inBackground(link::passReplies);
    } catch (IOException serverIsDown) {
      closeQuietly(client);
    }
  }

  private synchronized long delayMillis(byte[] request, int length) {
    return !slowDelay.isZero() && new String(request, 0, length, ISO_8859_1).contains(slowMarker)
        ? slowDelay.toMillis()
        : 0;
  }

  private synchronized boolean loses(byte[] request, int length) {
    boolean lost = losingCommits && KafkaWire.endsTransaction(request, length);
    lostCommits += lost ? 1 : 0;
    return lost;
  }

  private synchronized @Nullable Trap admitRequest(byte[] request, int length)
      throws InterruptedException {
    while (stalled) {
      holding = true;
      wait();
    }
    return trap != null && trap.springsOn(request, length) ? trap : null;
  }

  private synchronized void admitReply(int length, boolean large, @Nullable Trap sprung)
      throws InterruptedException {
    allowanceBytes -= length;
    while (stalled || (large && allowanceBytes < 0) || (sprung != null && sprung.equals(trap))) {
      holding = true;
      wait();
    }
  }

  /** One client's connection, and its counterpart to the server. */
  private final class Link {
    private final Socket client;
    private final Socket server;
    private final AtomicLong replyBytes = new AtomicLong();
    private final AtomicReference<Trap> awaitingReply = new AtomicReference<>();

    Link(Socket client, Socket server) {
      this.client = client;
      this.server = server;
    }

    void passRequests() throws IOException, InterruptedException {
      byte[] buffer = new byte[BUFFER_BYTES];
      try (InputStream in = client.getInputStream()) {
        for (int length = in.read(buffer); length >= 0; length = in.read(buffer)) {
          replyBytes.set(0);
          Trap sprung = admitRequest(buffer, length);
          if (sprung != null && sprung.kind() == Trap.Kind.ANSWER) {
            byte[] answer = sprung.answer();
            client.getOutputStream().write(answer);
            sprung.fired(answer, answer.length);
            // Closing with part of the request unread would reset the connection and lose the
            // answer.
            in.transferTo(OutputStream.nullOutputStream());
            return;
          }
          if (sprung != null) {
            awaitingReply.set(sprung);
          }
          Thread.sleep(delayMillis(buffer, length));
          if (!loses(buffer, length)) {
            server.getOutputStream().write(buffer, 0, length);
          }
        }
      } finally {
        close();
      }
    }

    void passReplies() throws IOException, InterruptedException {
      byte[] buffer = new byte[BUFFER_BYTES];
      try (InputStream in = server.getInputStream()) {
        for (int length = in.read(buffer); length >= 0; length = in.read(buffer)) {
          Trap sprung = awaitingReply.getAndSet(null);
          if (sprung != null) {
            sprung.fired(buffer, length);
            if (sprung.kind() == Trap.Kind.REPLACE_REPLY) {
              client.getOutputStream().write(sprung.answer());
            }
            if (sprung.kind() != Trap.Kind.HOLD_REPLY) {
              return;
            }
          }
          admitReply(length, replyBytes.addAndGet(length) > LARGE_REPLY_BYTES, sprung);
          if (kafka) {
            KafkaWire.readdress(buffer, length, server.getPort(), listener.getLocalPort());
          }
          if (hidingTopicIds) {
            KafkaWire.hideTopicIds(buffer, length);
          }
          client.getOutputStream().write(buffer, 0, length);
        }
      } finally {
        close();
      }
    }

    void close() {
      links.remove(this);
      closeQuietly(client);
      closeQuietly(server);
    }
  }

  private interface Destination {
    int portFor(Socket client) throws IOException;
  }

  private static Destination fixed(int port) {
    return client -> port;
  }

  private interface Loop {
    void run() throws IOException, InterruptedException;
  }

  private static void inBackground(Loop loop) {
    Thread thread =
        new Thread(
            () -> {
              try {
                loop.run();
              } catch (IOException | InterruptedException expected) {
                // Each loop ends when one of its sockets is closed under it.
              }
            },
            "proxy");
    thread.setDaemon(true);
    thread.start();
  }

  private static int portOf(String server) {
    return URI.create(server.contains("://") ? server : "tcp://" + server).getPort();
  }

  private static void closeQuietly(Closeable socket) {
    try {
      socket.close();
    } catch (IOException ignored) {
      // The socket is unusable either way, which is all that was wanted.
    }
  }
}
