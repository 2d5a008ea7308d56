package io.millrace.runtime.config;

import java.util.Optional;
import java.util.OptionalInt;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A host name, or an IP address, with or without a port. */
record Address(String host, OptionalInt port) {
  static final int MAX_PORT = 65_535;
  private static final Pattern FORM =
      Pattern.compile("([\\w.%-]+|\\[[\\p{XDigit}:.]+])(?::(\\d{1,5}))?");

  static Optional<Address> parse(String text) {
    Matcher parts = FORM.matcher(text);
    if (!parts.matches()) {
      return Optional.empty();
    }
    if (parts.group(2) == null) {
      return Optional.of(new Address(parts.group(1), OptionalInt.empty()));
    }
    int port = Integer.parseInt(parts.group(2));
    return port < 1 || port > MAX_PORT
        ? Optional.empty()
        : Optional.of(new Address(parts.group(1), OptionalInt.of(port)));
  }
}
