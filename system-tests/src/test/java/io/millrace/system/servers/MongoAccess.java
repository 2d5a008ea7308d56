package io.millrace.system.servers;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.mongodb.ConnectionString;
import com.mongodb.MongoClientSettings;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import io.millrace.compose.FileUtils;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;

/** What a MongoDB deployment demands of its clients, as server options and as client settings. */
record MongoAccess(Optional<Credentials> root, Optional<PrivateCa> tls) {

  /** Until its first user exists, a server lets a loopback client set it up. */
  MongoAccess anonymous() {
    return new MongoAccess(Optional.empty(), tls);
  }

  /** The options that every process of one deployment must share. */
  List<String> serverOptions(Path dir) {
    List<String> options = new ArrayList<>();
    if (root.isPresent()) {
      options.add("--keyFile=" + keyFile(dir));
    }
    tls.ifPresent(
        ca ->
            options.addAll(
                List.of(
                    "--tlsMode=requireTLS",
                    "--tlsCertificateKeyFile=" + ca.serverKey(),
                    "--tlsCAFile=" + ca.certificate(),
                    "--tlsAllowConnectionsWithoutCertificates")));
    return options;
  }

  String uri(String hosts, List<String> options) {
    List<String> query = new ArrayList<>(options);
    if (tls.isPresent()) {
      query.add("tls=true");
    }
    String user =
        root.map(it -> escape(it.username()) + ":" + escape(it.password()) + "@").orElse("");
    return "mongodb://" + user + hosts + (query.isEmpty() ? "/" : "/?" + String.join("&", query));
  }

  MongoClient connect(String hosts, List<String> options) {
    MongoClientSettings.Builder settings =
        MongoClientSettings.builder()
            .applyConnectionString(new ConnectionString(uri(hosts, options)));
    tls.ifPresent(ca -> settings.applyToSslSettings(ssl -> ssl.context(ca.sslContext())));
    return MongoClients.create(settings.build());
  }

  MongoClient connectDirectly(String member) {
    return connect(member, List.of("directConnection=true"));
  }

  private static Path keyFile(Path dir) {
    Path file =
        FileUtils.write(dir.resolve("keyfile"), UUID.randomUUID().toString().replace("-", ""));
    try {
      // MongoDB refuses a key that others can read.
      return Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-------"));
    } catch (IOException e) {
      throw FileUtils.failure("protect", file, e);
    }
  }

  private static String escape(String text) {
    return URLEncoder.encode(text, UTF_8).replace("+", "%20");
  }
}
