package io.millrace.runtime.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Base64;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A pipeline file's bytes, and where they came from.
 *
 * @param label names the file in messages, and holds no secret
 * @param fileName absent for inline text and pipes
 * @param directory what relative paths in the file start from
 */
record PipelineSource(String label, @Nullable String fileName, Path directory, byte[] bytes) {
  static final int MAX_BYTES = 1 << 20;
  private static final String INLINE = "inline pipeline";
  private static final String BASE64 = "base64:";
  private static final int TIMEOUT_MILLIS = 30_000;

  static PipelineSource at(String location) {
    if (location.startsWith(BASE64)) {
      return inline(decode(location.substring(BASE64.length())));
    }
    if (location.contains("\n") || location.startsWith("{")) {
      return inline(location.getBytes(UTF_8));
    }
    if (location.matches("(?i)https?:.*")) {
      return download(location);
    }
    return file(location.matches("(?i)file:.*") ? pathOfUri(location) : path(location));
  }

  InputStream open() {
    return new ByteArrayInputStream(bytes);
  }

  /** Only for explaining an error: the parser does its own decoding. */
  Stream<String> lines() {
    return new String(bytes, UTF_8).lines();
  }

  PipelineFileException error(int line, String problem) {
    return new PipelineFileException(label + ":" + line, problem);
  }

  private static PipelineSource inline(byte[] bytes) {
    return new PipelineSource(INLINE, null, workingDirectory(), bounded(INLINE, bytes));
  }

  private static byte[] decode(String text) {
    try {
      return Base64.getDecoder().decode(text.replaceAll("\\s", ""));
    } catch (IllegalArgumentException e) {
      throw new PipelineFileException(
          INLINE, "what follows base64: is not Base64. Make it with: base64 < pipeline.yaml");
    }
  }

  private static Path path(String location) {
    try {
      return Path.of(location);
    } catch (InvalidPathException e) {
      throw new PipelineFileException(
          location, "this name cannot be used as a path. Run under a UTF-8 locale, or rename it.");
    }
  }

  private static Path pathOfUri(String location) {
    try {
      return Path.of(URI.create(location));
    } catch (IllegalArgumentException e) {
      throw new PipelineFileException(
          location, "not a file URI. Write file:///path/to/pipeline.yaml, with %20 for a space.");
    }
  }

  private static PipelineSource file(Path path) {
    String label = path.toString();
    if (Files.isDirectory(path)) {
      throw new PipelineFileException(label, "this is a folder. Name the pipeline file itself.");
    }
    try (InputStream in = Files.newInputStream(path)) {
      byte[] bytes = bounded(label, in.readNBytes(MAX_BYTES + 1));
      if (!Files.isRegularFile(path)) {
        return new PipelineSource(label, null, workingDirectory(), bytes);
      }
      Path directory = path.toAbsolutePath().resolveSibling("").normalize();
      return new PipelineSource(label, String.valueOf(path.getFileName()), directory, bytes);
    } catch (NoSuchFileException e) {
      throw new PipelineFileException(
          label, "no such file. Check the path, or write a first file with: millrace init");
    } catch (AccessDeniedException e) {
      throw new PipelineFileException(label, "permission denied. Let this user read the file.");
    } catch (IOException e) {
      throw new PipelineFileException(label, "cannot be read: " + e.getMessage());
    }
  }

  private static PipelineSource download(String location) {
    // Credentials and signatures travel before the host and after the path.
    String label = location.replaceFirst("//.*@", "//").replaceFirst("[?#].*", "");
    try {
      HttpURLConnection request = (HttpURLConnection) URI.create(location).toURL().openConnection();
      request.setConnectTimeout(TIMEOUT_MILLIS);
      request.setReadTimeout(TIMEOUT_MILLIS);
      if (request.getResponseCode() != HttpURLConnection.HTTP_OK) {
        throw new PipelineFileException(
            label, "the server answered " + request.getResponseCode() + ". Check the address.");
      }
      try (InputStream in = request.getInputStream()) {
        String name = label.substring(label.lastIndexOf('/') + 1);
        return new PipelineSource(
            label,
            name.matches("(?i).+\\.ya?ml") ? name : null,
            workingDirectory(),
            bounded(label, in.readNBytes(MAX_BYTES + 1)));
      }
    } catch (IOException | IllegalArgumentException e) {
      throw new PipelineFileException(
          label,
          "cannot be fetched (%s). Check the address, and that this machine reaches it."
              .formatted(e.getClass().getSimpleName()));
    }
  }

  private static byte[] bounded(String label, byte[] bytes) {
    if (bytes.length > MAX_BYTES) {
      throw new PipelineFileException(
          label,
          "larger than 1 MiB. Check that this is the pipeline file; patterns shorten long lists.");
    }
    return bytes;
  }

  private static Path workingDirectory() {
    return Path.of("").toAbsolutePath();
  }
}
