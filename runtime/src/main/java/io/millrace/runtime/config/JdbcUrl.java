package io.millrace.runtime.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLDecoder;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A ClickHouse JDBC URL, taken apart. Errors never quote it.
 *
 * @param database where a {@code sink-table} with no database goes
 */
record JdbcUrl(
    List<String> endpoints,
    String database,
    @Nullable Secret username,
    @Nullable Secret password,
    Map<String, Secret> options) {
  private static final int HTTP_PORT = 8123;
  private static final int HTTPS_PORT = 8443;
  private static final Pattern FORM =
      Pattern.compile(
          "(?i)(?:jdbc:(?:clickhouse|ch):|(?=http))(?:(https?):)?//([^/?]+)(?:/([^/?@]*)/?)?(?:\\?(.*))?");
  private static final Set<String> OURS = Set.of("user", "username", "password", "ssl", "database");

  static JdbcUrl read(Value value) {
    Matcher parts = FORM.matcher(value.text());
    if (!parts.matches()) {
      throw malformed(value);
    }
    Map<String, Secret> parameters = parameters(Objects.toString(parts.group(4), ""), value);
    Secret ssl = parameters.remove("ssl");
    boolean secure =
        "https".equalsIgnoreCase(parts.group(1)) || (ssl != null && isOn(ssl.reveal(), value));
    List<String> endpoints =
        Commas.everywhere(parts.group(2)).stream()
            .map(host -> Address.parse(host).orElseThrow(() -> malformed(value)))
            .map(address -> endpoint(address, secure))
            .toList();
    if (endpoints.isEmpty()) {
      throw malformed(value);
    }
    Secret named = parameters.remove("database");
    String database =
        named != null ? named.reveal() : decode(Objects.toString(parts.group(3), ""), value);
    Secret username = parameters.remove("user");
    Secret password = parameters.remove("password");
    return new JdbcUrl(
        endpoints,
        database.isEmpty() ? "default" : database,
        username,
        password,
        Map.copyOf(parameters));
  }

  private static String endpoint(Address address, boolean secure) {
    return (secure ? "https://" : "http://")
        + address.host()
        + ":"
        + address.port().orElse(secure ? HTTPS_PORT : HTTP_PORT);
  }

  /** A misspelt value must not quietly turn TLS off. */
  private static boolean isOn(String ssl, Value owner) {
    return switch (ssl.toLowerCase(Locale.ROOT)) {
      case "true", "1" -> true;
      case "false", "0" -> false;
      default -> throw owner.error("takes ssl=true or ssl=false.");
    };
  }

  private static Map<String, Secret> parameters(String query, Value owner) {
    Map<String, Secret> parameters = new HashMap<>();
    for (String pair : query.split("&", -1)) {
      int equals = pair.indexOf('=');
      if (equals > 0) {
        String name = pair.substring(0, equals);
        String lower = name.toLowerCase(Locale.ROOT);
        parameters.put(
            OURS.contains(lower) ? lower.replace("username", "user") : name,
            new Secret(decode(pair.substring(equals + 1), owner)));
      } else if (!pair.isEmpty()) {
        throw malformed(owner);
      }
    }
    return parameters;
  }

  private static String decode(String text, Value owner) {
    try {
      return URLDecoder.decode(text, UTF_8);
    } catch (IllegalArgumentException e) {
      throw malformed(owner);
    }
  }

  private static PipelineFileException malformed(Value value) {
    return value.error(
        "is not of the form jdbc:clickhouse://host:8123[,host:8123][/database][?name=value&...]."
            + " Credentials are best given as sink.username and sink.password.");
  }
}
