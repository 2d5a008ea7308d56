package io.millrace.runtime.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Resolves references to the environment and to files inside one value. It runs after parsing and
 * in one pass, so what it inserts is never read as YAML or as another reference.
 */
final class References {
  private static final String ESCAPE = "$${";
  private static final Pattern REFERENCE =
      Pattern.compile("\\$\\$\\{|\\$\\{(?:([A-Za-z_][\\w.]*)}|file:([^}]+)})?");

  private References() {}

  static String resolve(String text, Value owner) {
    return REFERENCE
        .matcher(text)
        .replaceAll(reference -> Matcher.quoteReplacement(valueOf(reference, owner)));
  }

  private static String valueOf(MatchResult reference, Value owner) {
    if (reference.group().equals(ESCAPE)) {
      return "${";
    }
    if (reference.group(1) != null) {
      return variable(reference.group(1), owner);
    }
    if (reference.group(2) != null) {
      return file(reference.group(2), owner);
    }
    throw owner.error(
        "has a ${ that is neither ${NAME} nor ${file:PATH}. For the two characters themselves,"
            + " write $${.");
  }

  private static String variable(String name, Value owner) {
    String value = owner.env().get(name);
    if (value == null) {
      throw owner.error(
          "reads the environment variable %s, which is not set. Set it: export %s=..."
              .formatted(name, name));
    }
    return value;
  }

  private static String file(String path, Value owner) {
    try (InputStream in = Files.newInputStream(owner.source().directory().resolve(path))) {
      byte[] bytes = in.readNBytes(PipelineSource.MAX_BYTES + 1);
      if (bytes.length > PipelineSource.MAX_BYTES) {
        throw owner.error("reads " + path + ", which is larger than 1 MiB. Check the path.");
      }
      // Editors and echo end a file with a line break that is no part of the secret.
      return new String(bytes, UTF_8).replaceFirst("\\r?\\n\\z", "");
    } catch (IOException | InvalidPathException e) {
      throw owner.error(
          "reads %s, which is missing or unreadable. A relative path starts from %s."
              .formatted(path, owner.source().directory()));
    }
  }
}
