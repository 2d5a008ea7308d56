package io.millrace.compose;

import java.util.List;

/**
 * A user who has only the given privileges.
 *
 * @param grants statements without their {@code TO} clause, such as {@code GRANT SELECT ON ods.*}
 */
public record ClickHouseUser(Credentials credentials, List<String> grants) {
  public ClickHouseUser {
    if (credentials.username().equals("default")) {
      throw new StackException(
          "The embedded ClickHouse cannot give the user default a password. Choose another name.");
    }
  }

  public static ClickHouseUser admin(Credentials credentials) {
    return new ClickHouseUser(credentials, List.of("GRANT ALL ON *.*"));
  }
}
