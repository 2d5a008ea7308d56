package io.millrace.system.servers;

import java.util.List;
import java.util.Optional;

/**
 * How to start a {@link MongoDeployment}.
 *
 * @param oplogMegabytes the size at which the oplog rolls, if not MongoDB's default
 * @param root the user with every privilege, if clients must log in
 * @param tls the servers' authority, if clients must use TLS
 */
public record MongoOptions(
    MongoVersion version,
    Optional<Integer> oplogMegabytes,
    Optional<Credentials> root,
    Optional<PrivateCa> tls) {

  /** The newest version, open to any client. */
  public static MongoOptions defaults() {
    return of(MongoVersion.V8_0);
  }

  public static MongoOptions of(MongoVersion version) {
    return new MongoOptions(version, Optional.empty(), Optional.empty(), Optional.empty());
  }

  /** Old entries go a few seconds after the oplog has passed this size. */
  public MongoOptions withOplogMegabytes(int megabytes) {
    return new MongoOptions(version, Optional.of(megabytes), root, tls);
  }

  public MongoOptions withAuthentication(Credentials rootUser) {
    return new MongoOptions(version, oplogMegabytes, Optional.of(rootUser), tls);
  }

  public MongoOptions withTls(PrivateCa ca) {
    return new MongoOptions(version, oplogMegabytes, root, Optional.of(ca));
  }

  MongoAccess access() {
    return new MongoAccess(root, tls);
  }

  List<String> oplogOptions() {
    // The oplog is cut only up to the last checkpoint, which by default is a minute old.
    return oplogMegabytes
        .map(size -> List.of("--oplogSize=" + size, "--syncdelay=1"))
        .orElse(List.of());
  }
}
