package io.millrace.compose;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** File operations whose failures are worded for the user. */
public final class FileUtils {
  private static final int TAIL_BYTES = 3000;

  // A file lock keeps other processes out, but throws if this JVM already holds it.
  private static final Map<Path, Object> MONITORS = new ConcurrentHashMap<>();

  private FileUtils() {}

  /** Creates the folder if need be, and returns the one path that every caller will agree on. */
  public static Path folder(Path path) {
    try {
      return Files.createDirectories(path).toRealPath();
    } catch (IOException e) {
      throw failure("create", path, e);
    }
  }

  /** A reader sees the old text or the new, never a part. */
  public static Path write(Path file, String text) {
    try {
      Path draft = Files.writeString(file.resolveSibling(file.getFileName() + ".new"), text);
      return Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException e) {
      throw failure("write", file, e);
    }
  }

  static Path writeProperties(Path file, Map<String, String> settings) {
    Properties properties = new Properties();
    properties.putAll(settings);
    // Only the stream form escapes what is not Latin-1, which is how servers read such files.
    ByteArrayOutputStream text = new ByteArrayOutputStream();
    try {
      properties.store(text, null);
    } catch (IOException e) {
      throw failure("write", file, e);
    }
    return write(file, text.toString(UTF_8));
  }

  public static String read(Path file) {
    try {
      return Files.readString(file);
    } catch (IOException e) {
      throw failure("read", file, e);
    }
  }

  /** The last lines of a log, indented for an error message. */
  static String tail(Path log) {
    try (RandomAccessFile file = new RandomAccessFile(log.toFile(), "r")) {
      long skipped = Math.max(0, file.length() - TAIL_BYTES);
      byte[] bytes = new byte[(int) Math.min(file.length(), TAIL_BYTES)];
      file.seek(skipped);
      file.readFully(bytes);
      String text = new String(bytes, UTF_8);
      return text.substring(skipped > 0 ? text.indexOf('\n') + 1 : 0).indent(2).stripTrailing();
    } catch (IOException e) {
      return "  (unreadable: " + e.getMessage() + ")";
    }
  }

  /** The folder's entries, in order; none if there is no such folder. */
  public static List<Path> list(Path folder) {
    if (!Files.isDirectory(folder)) {
      return List.of();
    }
    try (Stream<Path> entries = Files.list(folder)) {
      return entries.sorted().toList();
    } catch (IOException e) {
      throw failure("list", folder, e);
    }
  }

  /** The folder and all that is under it, parents first; nothing if there is no such folder. */
  public static List<Path> walk(Path tree) {
    if (!Files.exists(tree)) {
      return List.of();
    }
    try (Stream<Path> paths = Files.walk(tree)) {
      return paths.toList();
    } catch (IOException e) {
      throw failure("list", tree, e);
    }
  }

  public static void delete(Path tree) {
    try {
      for (Path path : walk(tree).stream().sorted(Comparator.reverseOrder()).toList()) {
        Files.deleteIfExists(path);
      }
    } catch (IOException e) {
      throw failure("delete", tree, e);
    }
  }

  /** Runs the work while no other thread or process holds the same lock file. */
  static void locked(Path lockFile, Runnable work) {
    synchronized (MONITORS.computeIfAbsent(lockFile, file -> new Object())) {
      try (FileChannel channel = FileChannel.open(lockFile, CREATE, WRITE)) {
        channel.lock();
        work.run();
      } catch (IOException e) {
        throw failure("lock", lockFile, e);
      }
    }
  }

  public static StackException failure(String verb, Path path, IOException cause) {
    return new StackException(
        "Cannot %s %s: %s.\nCheck the folder's permissions and the disk's free space."
            .formatted(verb, path, cause));
  }
}
