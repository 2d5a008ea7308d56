package io.millrace.system.servers;

import io.millrace.compose.ClickHouseSpec;
import io.millrace.compose.StackException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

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

  /** These users for {@code users.xml}, and a {@code default} with only what the library needs. */
  static List<String> elements(ClickHouseUser... users) {
    List<String> elements = new ArrayList<>();
    elements.add(
        element(
            "default",
            "",
            List.of("GRANT SYSTEM LISTEN ON *.*", "GRANT SELECT ON system.numbers")));
    for (ClickHouseUser user : users) {
      elements.add(element(user.credentials.username(), user.credentials.password(), user.grants));
    }
    return elements;
  }

  private static String element(String name, String password, List<String> grants) {
    // A user with no grants listed would get every privilege.
    String xml =
        Stream.concat(Stream.of("GRANT USAGE ON *.*"), grants.stream())
            .map(grant -> "<query>" + ClickHouseSpec.xml(grant) + "</query>")
            .collect(Collectors.joining("", "<grants>", "</grants>"));
    return ClickHouseSpec.user(name, password, xml);
  }
}
