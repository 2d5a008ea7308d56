package io.millrace.system.servers;

import io.millrace.compose.Executable;
import io.millrace.compose.FileUtils;
import io.millrace.compose.Loopback;
import io.millrace.compose.StackException;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/** A certificate authority that no system trusts, and its certificate for loopback servers. */
public final class PrivateCa {
  private static final String PASSWORD = "changeit";
  private static final String CA = "ca";
  private static final String SERVER = "server";
  private static final int PEM_LINE_LENGTH = 64;

  private final Path dir;

  private PrivateCa(Path dir) {
    this.dir = dir;
  }

  /** Makes new keys in the folder. */
  public static PrivateCa create(Path dir) {
    PrivateCa ca = new PrivateCa(FileUtils.folder(dir));
    FileUtils.delete(ca.keyStore());
    ca.generate(CA, "CN=Millrace test CA", "-ext", "bc:c");
    ca.generate(
        SERVER,
        "CN=localhost,O=Millrace",
        "-signer",
        CA,
        "-ext",
        "san=dns:localhost,ip:" + Loopback.HOST,
        // The members of a MongoDB cluster also present it to each other.
        "-ext",
        "eku=serverAuth,clientAuth");
    try {
      ca.export();
    } catch (IOException | GeneralSecurityException e) {
      throw new StackException("Cannot export the certificates in %s: %s".formatted(dir, e));
    }
    return ca;
  }

  /** The authority's certificate, as PEM. */
  public Path certificate() {
    return dir.resolve("ca.pem");
  }

  /** The authority's certificate, as a PKCS12 store. */
  public Path trustStore() {
    return dir.resolve("truststore.p12");
  }

  public String trustStorePassword() {
    return PASSWORD;
  }

  /** For a client that trusts this authority and no other. */
  public SSLContext sslContext() {
    try {
      TrustManagerFactory trust =
          TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
      trust.init(KeyStore.getInstance(trustStore().toFile(), PASSWORD.toCharArray()));
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(null, trust.getTrustManagers(), null);
      return context;
    } catch (IOException | GeneralSecurityException e) {
      throw new StackException("Cannot load %s: %s".formatted(trustStore(), e));
    }
  }

  /** A server's private key and certificate, in one PEM file. */
  Path serverKey() {
    return dir.resolve("server.pem");
  }

  private Path keyStore() {
    return dir.resolve("keys.p12");
  }

  private void generate(String alias, String subject, String... options) {
    List<Object> arguments = new ArrayList<>(List.of("-genkeypair", "-keyalg", "RSA"));
    arguments.addAll(List.of("-keystore", keyStore(), "-storepass", PASSWORD));
    arguments.addAll(List.of("-alias", alias, "-dname", subject));
    arguments.addAll(List.of(options));
    Executable.ofJdk("keytool").run(dir, arguments.toArray());
  }

  private void export() throws IOException, GeneralSecurityException {
    char[] password = PASSWORD.toCharArray();
    KeyStore keys = KeyStore.getInstance(keyStore().toFile(), password);
    Certificate authority = keys.getCertificate(CA);
    FileUtils.write(certificate(), pem("CERTIFICATE", authority.getEncoded()));
    FileUtils.write(
        serverKey(),
        pem("PRIVATE KEY", keys.getKey(SERVER, password).getEncoded())
            + pem("CERTIFICATE", keys.getCertificate(SERVER).getEncoded()));

    KeyStore trusted = KeyStore.getInstance("PKCS12");
    trusted.load(null, null);
    trusted.setCertificateEntry(CA, authority);
    try (OutputStream out = Files.newOutputStream(trustStore())) {
      trusted.store(out, password);
    }
  }

  private static String pem(String label, byte[] der) {
    String body = Base64.getMimeEncoder(PEM_LINE_LENGTH, new byte[] {'\n'}).encodeToString(der);
    return "-----BEGIN %1$s-----\n%2$s\n-----END %1$s-----\n".formatted(label, body);
  }
}
