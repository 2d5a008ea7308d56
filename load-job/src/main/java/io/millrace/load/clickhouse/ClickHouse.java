package io.millrace.load.clickhouse;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.clickhouse.client.api.Client;
import com.clickhouse.client.api.ClientConfigProperties;
import com.clickhouse.client.api.DataStreamWriter;
import com.clickhouse.client.api.ServerException;
import com.clickhouse.client.api.insert.InsertSettings;
import com.clickhouse.client.api.query.QueryResponse;
import com.clickhouse.client.api.query.QuerySettings;
import com.clickhouse.data.ClickHouseFormat;
import com.clickhouse.data.format.BinaryStreamUtils;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.millrace.runtime.config.SinkSettings;
import io.millrace.runtime.retry.Failures;
import io.millrace.runtime.retry.Retrier;
import io.millrace.schemas.Json;
import io.millrace.schemas.MillraceException;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * The connection to ClickHouse. Unless its name says otherwise, each call is one attempt, for
 * {@link #retry} to repeat. It throws {@link ServerError} if the server answers with an error,
 * {@link MillraceException} for credentials and privileges, and UncheckedIOException if there is no
 * answer, after which the next host is used. Thread-safe.
 */
public final class ClickHouse implements AutoCloseable {
  public static final String SERVER = "ClickHouse";

  /** Ends a statement before its answer is given up on, so that its attempts do not pile up. */
  public static final String TIME_LIMIT = " SETTINGS max_execution_time = 190";

  /** Longer than an {@code ON CLUSTER} statement waits for a host. */
  private static final Duration USUAL_TIMEOUT = Duration.ofSeconds(200);

  private static final String EMPTY_ANSWER = "an empty answer, as when its disk is full";

  private static final int ATTEMPTS_AT_A_TABLE = 5;
  private static final int INSERT_BUFFER_BYTES = 64 << 10;
  private static final int ANSWER_BUFFER_BYTES = 64 << 20;

  /** What correctness depends on, whatever the server's defaults and the user's profile. */
  private static final Map<String, String> SETTINGS =
      Map.ofEntries(
          Map.entry("async_insert", "0"),
          Map.entry("max_partitions_per_insert_block", "0"),
          Map.entry("input_format_null_as_default", "1"),
          Map.entry("input_format_defaults_for_omitted_fields", "1"),
          Map.entry("input_format_skip_unknown_fields", "0"),
          Map.entry("flatten_nested", "0"),
          Map.entry("data_type_default_nullable", "0"),
          Map.entry("max_query_size", Integer.toString(256 << 20)),
          // A widened column is converted as it is read, so nothing waits for its mutation.
          Map.entry("alter_sync", "0"));

  /** Reads an answer as it arrives. */
  public interface Reader<T> {
    T read(InputStream answer) throws IOException;
  }

  private interface Call<T> {
    T on(Client client) throws Exception;
  }

  private final SinkSettings sink;
  private final Retrier retrier;
  private final List<Client> clients;
  private final AtomicInteger current = new AtomicInteger();

  public ClickHouse(SinkSettings sink, Retrier retrier) {
    this(sink, retrier, USUAL_TIMEOUT);
  }

  /** A connection that gives up on an answer after this much silence. */
  public ClickHouse(SinkSettings sink, Retrier retrier, Duration timeout) {
    this.retrier = retrier;
    this.sink = sink;
    clients = sink.endpoints().stream().map(endpoint -> client(sink, endpoint, timeout)).toList();
  }

  /** Another connection, for statements that are silent for this long. */
  public ClickHouse withTimeout(Duration timeout) {
    return new ClickHouse(sink, retrier, timeout);
  }

  /**
   * Repeats work on a table for as long as the server is unwell. The table's own errors get a few
   * attempts, since one may come of a race.
   *
   * @throws MillraceException if they last
   */
  public <T> T retry(Callable<T> work) {
    AtomicInteger refusals = new AtomicInteger();
    return await(
        () -> {
          try {
            return work.call();
          } catch (ServerError error) {
            if (!error.isPassing() && refusals.incrementAndGet() == ATTEMPTS_AT_A_TABLE) {
              throw new MillraceException(
                  "ClickHouse answers with " + error.getMessage() + ". Its log says more.");
            }
            throw error;
          }
        });
  }

  /** Repeats work whatever error the server answers with. */
  public <T> T await(Callable<T> work) {
    return retrier.call(SERVER, work);
  }

  public void runWithRetry(Retrier.Action work) {
    retry(
        () -> {
          work.run();
          return true;
        });
  }

  public void executeWithRetry(String sql) {
    runWithRetry(() -> execute(sql));
  }

  public List<JsonNode> rowsWithRetry(String sql) {
    return retry(() -> rows(sql));
  }

  /** The process that answers now. It waits for one. */
  public ClickHouseProcess process() {
    return await(() -> ClickHouseProcess.of(this));
  }

  /** The cluster that tables are replicated over, if there is one. */
  public @Nullable String cluster() {
    return sink.cluster();
  }

  /** Runs a statement whose answer does not matter. */
  public void execute(String sql) {
    query(sql, whole(), InputStream::readAllBytes);
  }

  /** A small answer, one object for each row. */
  public List<JsonNode> rows(String sql) {
    return query(
        sql,
        whole().setFormat(ClickHouseFormat.JSONCompactEachRowWithNames),
        answer ->
            objects(new String(answer.readAllBytes(), UTF_8).lines().map(Json::tree).toList()));
  }

  /** An answer of any size, as RowBinary. */
  public <T> T read(String sql, Reader<T> reader) {
    return query(
        sql,
        new QuerySettings().setFormat(ClickHouseFormat.RowBinaryWithNames),
        answer -> {
          for (int names = BinaryStreamUtils.readVarInt(answer); names > 0; names--) {
            answer.skipNBytes(BinaryStreamUtils.readVarInt(answer));
          }
          return reader.read(answer);
        });
  }

  /** A small answer as Native blocks, for {@link #insert} to send on. */
  public byte[] blocks(String sql) {
    return attempt(
        client -> {
          try (QueryResponse response =
              client.query(sql, whole().setFormat(ClickHouseFormat.Native)).get()) {
            byte[] blocks = response.getInputStream().readAllBytes();
            if (blocks.length == 0 && response.getResultRows() != 0) {
              throw new IOException(EMPTY_ANSWER);
            }
            return blocks;
          }
        });
  }

  /**
   * A late error then still gets its status. On a full disk, an answer not kept in memory is lost.
   */
  private static QuerySettings whole() {
    return new QuerySettings()
        .serverSetting("wait_end_of_query", "1")
        .serverSetting("buffer_size", Integer.toString(ANSWER_BUFFER_BYTES));
  }

  /** The first line names the columns, and is what tells no rows from no answer. */
  private static List<JsonNode> objects(List<JsonNode> lines) throws IOException {
    if (lines.isEmpty()) {
      throw new IOException(EMPTY_ANSWER);
    }
    List<JsonNode> rows = new ArrayList<>();
    for (JsonNode line : lines.subList(1, lines.size())) {
      ObjectNode row = JsonNodeFactory.instance.objectNode();
      for (int column = 0; column < lines.get(0).size(); column++) {
        row.set(lines.get(0).get(column).asText(), line.required(column));
      }
      rows.add(row);
    }
    return rows;
  }

  /**
   * Inserts Native blocks, as one part of each partition.
   *
   * @param into the quoted table, and its list of columns if it needs one
   * @param token the same for each attempt at the same rows, so that they are stored once
   */
  public void insert(String into, String token, DataStreamWriter blocks) {
    attempt(
        client -> {
          DataStreamWriter buffered =
              out -> {
                OutputStream buffer = new BufferedOutputStream(out, INSERT_BUFFER_BYTES);
                blocks.onOutput(buffer);
                buffer.flush();
              };
          InsertSettings settings =
              new InsertSettings()
                  .setDeduplicationToken(token)
                  .serverSetting("min_insert_block_size_rows", "100000000")
                  .serverSetting("min_insert_block_size_bytes", Long.toString(4L << 30));
          client.insert(into, buffered, ClickHouseFormat.Native, settings).get().close();
          return true;
        });
  }

  private <T> T query(String sql, QuerySettings settings, Reader<T> reader) {
    return attempt(
        client -> {
          try (QueryResponse response = client.query(sql, settings).get()) {
            return reader.read(response.getInputStream());
          }
        });
  }

  private <T> T attempt(Call<T> call) {
    int host = current.get();
    try {
      return call.on(clients.get(host));
    } catch (InterruptedException e) {
      throw Failures.unchecked(e);
    } catch (Exception e) {
      Throwable cause = e;
      while (!(cause instanceof ServerException) && cause.getCause() != null) {
        cause = cause.getCause();
      }
      RuntimeException failure =
          cause instanceof ServerException error
              ? ServerError.of(error, sink.username())
              : unanswered(e, cause, host);
      // A replica that is read-only or overloaded answers, but another may do better.
      if (!(failure instanceof ServerError error && error.isWrongStatement())) {
        current.compareAndSet(host, (host + 1) % clients.size());
      }
      throw failure;
    }
  }

  /** The client's own exceptions are left behind, since they can hold a statement. */
  private RuntimeException unanswered(Exception thrown, Throwable root, int host) {
    if (thrown instanceof RuntimeException readers
        && !thrown.getClass().getName().startsWith("com.clickhouse.")) {
      return readers;
    }
    String message = sink.endpoints().get(host) + ": " + Failures.describe(root);
    return new UncheckedIOException(
        message,
        root instanceof SocketTimeoutException
            ? new SocketTimeoutException(message)
            : new IOException(message));
  }

  private static Client client(SinkSettings sink, String endpoint, Duration timeout) {
    Client.Builder builder =
        new Client.Builder()
            .addEndpoint(endpoint)
            .setUsername(sink.username())
            .setPassword(sink.password().reveal())
            .setClientName("millrace")
            .setConnectTimeout(5, ChronoUnit.SECONDS)
            .setSocketTimeout(timeout.toMillis(), ChronoUnit.MILLIS)
            .setKeepAliveTimeout(2, ChronoUnit.SECONDS)
            .setSocketTcpNodelay(true)
            .compressServerResponse(false);
    try {
      sink.options()
          .forEach(
              (key, value) -> {
                if (isClientOption(key)) {
                  builder.setOption(key, value.reveal());
                } else {
                  builder.serverSetting(key, value.reveal());
                }
              });
      SETTINGS.forEach(builder::serverSetting);
      if (sink.cluster() != null) {
        // Otherwise a checkpoint could cover rows that only a lost replica had.
        builder.serverSetting("insert_quorum", "auto");
        builder.serverSetting("insert_quorum_timeout", "60000");
        builder.serverSetting("alter_sync", "1");
        builder.serverSetting("distributed_ddl_output_mode", "none_only_active");
      }
      return NoRetryHttpClient.install(builder.setMaxRetries(0).useAsyncRequests(false).build());
    } catch (RuntimeException e) {
      // The client's message would quote the parameter's value.
      throw new MillraceException(
          "The ClickHouse client refuses the parameters of sink.jdbc-url (%s). Check their values, and that any file they name can be read."
              .formatted(String.join(", ", new TreeSet<>(sink.options().keySet()))));
    }
  }

  private static boolean isClientOption(String key) {
    return key.startsWith(ClientConfigProperties.HTTP_HEADER_PREFIX)
        || key.startsWith(ClientConfigProperties.SERVER_SETTING_PREFIX)
        || Arrays.stream(ClientConfigProperties.values())
            .anyMatch(option -> option.getKey().equals(key));
  }

  @Override
  public void close() {
    clients.forEach(Client::close);
  }
}
