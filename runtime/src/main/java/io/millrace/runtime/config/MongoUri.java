package io.millrace.runtime.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URI;
import java.net.URLEncoder;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Assembles one connection string from the keys of {@code source:}. Errors never quote it. */
record MongoUri(String hosts, Secret text) {
  private static final String ENCODED = "((?:[^:@/?%]|%\\p{XDigit}{2})*+)";
  private static final Pattern URI =
      Pattern.compile(
          "(mongodb(?:\\+srv)?)://(?:"
              + ENCODED
              + "(?::"
              + ENCODED
              + ")?@)?([^/?@]+)(?:/([^?@]*))?(?:\\?(.*))?");
  private static final Pattern OPTIONS = Pattern.compile("(?:[\\w.]+=[^&]*+&?)*+");

  /** The parts of a connection string, percent-encoded; empty where absent. */
  private record Parts(
      String scheme, String user, String password, String hosts, String database, String options) {}

  static MongoUri read(Section source) {
    Parts parts =
        source.find("uri").map(uri -> fromUri(uri, source)).orElseGet(() -> fromHosts(source));
    String user = credential(source.find("username"), parts.user());
    String password = credential(source.find("password"), parts.password());
    if (user.isEmpty() && !password.isEmpty()) {
      throw source.error("has a password but no user. Add username.");
    }
    String login = user.isEmpty() ? "" : user + (password.isEmpty() ? "" : ":" + password) + "@";
    String more = source.find("connection.options").map(MongoUri::options).orElse("");
    String options =
        String.join("&", Stream.of(parts.options(), more).filter(s -> !s.isEmpty()).toList());
    String uri = parts.scheme() + "://" + login + parts.hosts() + "/" + parts.database();
    return new MongoUri(parts.hosts(), new Secret(options.isEmpty() ? uri : uri + "?" + options));
  }

  private static Parts fromUri(Value uri, Section source) {
    Optional<Value> clash = source.find("hosts").or(() -> source.find("scheme"));
    if (clash.isPresent()) {
      throw clash.get().error("cannot be given with source.uri. Keep one of them.");
    }
    Matcher parts = URI.matcher(uri.text());
    if (!parts.matches()
        || !areAddresses(Commas.everywhere(parts.group(4)))
        || !OPTIONS.matcher(group(parts, 6)).matches()) {
      throw uri.error(
          "is not of the form mongodb://[user:password@]host:port[,...]/[?name=value&...]. If the"
              + " password holds any of @ : / ? %, give it as source.password instead.");
    }
    return new Parts(
        parts.group(1),
        group(parts, 2),
        group(parts, 3),
        String.join(",", Commas.everywhere(parts.group(4))),
        group(parts, 5),
        group(parts, 6));
  }

  private static Parts fromHosts(Section source) {
    Value hosts =
        source
            .find("hosts")
            .orElseThrow(
                () -> source.error("needs uri or hosts, as in 'uri: mongodb://mongo01:27017'."));
    List<String> addresses = hosts.list(Commas::everywhere);
    if (!areAddresses(addresses)) {
      throw hosts.error(
          "must be a list of host:port. A whole connection string goes in source.uri.");
    }
    String scheme =
        source
            .find("scheme")
            .map(value -> value.choice("mongodb", "mongodb+srv"))
            .orElse("mongodb");
    return new Parts(scheme, "", "", String.join(",", addresses), "", "");
  }

  private static String credential(Optional<Value> key, String inUri) {
    String given = key.map(Value::verbatim).orElse("");
    if (given.isEmpty()) {
      return inUri;
    }
    if (!inUri.isEmpty()) {
      throw key.orElseThrow().error("is also given in source.uri. Keep one of them.");
    }
    // URLEncoder writes forms, where a space is +. In a URI that would be a plus sign.
    return URLEncoder.encode(given, UTF_8).replace("+", "%20");
  }

  private static String options(Value value) {
    String options = value.verbatim().strip().replaceFirst("^\\?", "");
    if (!OPTIONS.matcher(options).matches()) {
      throw value.error(
          "must be name=value pairs joined by &, as in replicaSet=rs0&authSource=admin.");
    }
    return options;
  }

  private static boolean areAddresses(List<String> hosts) {
    return !hosts.isEmpty() && hosts.stream().allMatch(host -> Address.parse(host).isPresent());
  }

  private static String group(Matcher parts, int number) {
    return parts.group(number) == null ? "" : parts.group(number);
  }
}
