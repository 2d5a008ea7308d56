package io.millrace.ops.init;

import com.fasterxml.jackson.databind.node.TextNode;
import io.millrace.runtime.config.NamePattern;
import java.util.List;
import java.util.Locale;
import java.util.SortedMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import java.util.stream.Collectors;

/**
 * The pipeline file that {@code init} writes. Each secret in the addresses becomes a reference to
 * the environment.
 *
 * @param collections by database; has at least one database
 */
public record FirstFile(
    String uri,
    SortedMap<String, List<String>> collections,
    String kafka,
    String registry,
    String clickhouse) {
  private static final int MAX_LISTED = 200;
  private static final Pattern PASSWORD =
      Pattern.compile("(?<=://)([^:/@]*):[^/]*?@(?=[^@/]*(/|$))");
  private static final Pattern SECRET_OPTION =
      Pattern.compile("(?i)(?<=[?&;])(\\w*password|authMechanismProperties)=[^&]*");
  private static final Pattern REFERENCE = Pattern.compile("(?<!\\$)\\$\\{(\\w+)}");

  private static final String TEMPLATE =
      """
      # A Millrace pipeline. Test it with `millrace check`, and start it with `millrace run`.
      # Every key is described in docs/reference.md.
      source:
        uri: %s
      %s  database: [%s]
        # Every collection is captured, present and future. To choose, uncomment and shorten this list.
        # collection:
      %s
      kafka:
        bootstrap.servers: %s
        registry.url: %s
      %s
      sink:
        jdbc-url: %s
      %s
      # A collection goes to the table of the same name, unless a route names another.
      # route:
      #   - source-table: %s
      #     sink-table: ods.my_table

      # Fields named here never leave MongoDB in the clear. Decide before the first run.
      # transform:
      #   - source-table: %s
      #     exclude: [password_hash]
      #     hash: [email]
      #     hash.key: ${HASH_KEY}
      """;

  public String text() {
    List<String> names =
        collections.entrySet().stream()
            .flatMap(
                database ->
                    database.getValue().stream().map(name -> database.getKey() + "." + name))
            .map(FirstFile::name)
            .toList();
    String example = names.isEmpty() ? name(collections.firstKey() + ".users") : names.get(0);
    Matcher login = PASSWORD.matcher(uri);
    boolean hasPassword = login.find();
    return TEMPLATE.formatted(
        scalar(withoutSecretOptions(login.replaceFirst("$1@"), "MONGO_")),
        hasPassword ? "  password: ${MONGO_PASSWORD}\n" : "",
        collections.keySet().stream().map(FirstFile::name).collect(Collectors.joining(", ")),
        listing(names),
        scalar(kafka),
        scalar(withoutLogin(registry)),
        credentials(registry, "registry.", "REGISTRY"),
        scalar(withoutSecretOptions(jdbcUrl(), "CLICKHOUSE_")),
        credentials(clickhouse, "", "CLICKHOUSE"),
        example,
        example);
  }

  /** The environment variables that the file reads. */
  public List<String> variables() {
    return text()
        .lines()
        .filter(line -> !line.strip().startsWith("#"))
        .flatMap(line -> REFERENCE.matcher(line).results())
        .map(reference -> reference.group(1))
        .toList();
  }

  private String jdbcUrl() {
    return withoutLogin(clickhouse)
        .replaceFirst("^(?!jdbc:)(http://|(?!https://))", "jdbc:clickhouse://")
        .replaceFirst("^https://", "jdbc:clickhouse:https://");
  }

  private static String listing(List<String> names) {
    String listed =
        names.stream()
            .limit(MAX_LISTED)
            .map(name -> "  #   - " + name + "\n")
            .collect(Collectors.joining());
    int more = names.size() - MAX_LISTED;
    return more > 0 ? listed + "  #   # and " + more + " more\n" : listed;
  }

  /** The keys for a server's credentials, commented out unless its address had some. */
  private static String credentials(String address, String keyPrefix, String server) {
    String start = (withoutLogin(address).equals(address) ? "  # " : "  ") + keyPrefix;
    return start
        + "username: ${"
        + server
        + "_USER}\n"
        + start
        + "password: ${"
        + server
        + "_PASSWORD}\n";
  }

  private static String withoutLogin(String address) {
    return address.replaceFirst("(^|//)[^/?]*@", "$1");
  }

  private static String withoutSecretOptions(String address, String prefix) {
    return SECRET_OPTION
        .matcher(address)
        .replaceAll(option -> "$1=\\${" + prefix + option.group(1).toUpperCase(Locale.ROOT) + "}");
  }

  /** An entry that the reader will match against exactly this name. */
  private static String name(String name) {
    String pattern = isLiteral(name) ? name : Pattern.quote(name);
    return pattern.matches("\\w[\\w.-]*") ? pattern : quoted(pattern.replace("${", "$${"));
  }

  private static boolean isLiteral(String name) {
    try {
      return new NamePattern(name).isLiteral() && name.equals(name.strip());
    } catch (PatternSyntaxException e) {
      return false;
    }
  }

  private static String scalar(String text) {
    return text.matches("\\w[\\w.,:/?&=@%+${}-]*(?<!:)") ? text : quoted(text);
  }

  /** A JSON string is also a YAML one. */
  private static String quoted(String text) {
    return new TextNode(text).toString();
  }
}
