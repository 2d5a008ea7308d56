package io.millrace.ops.embedded;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.SYNC;
import static java.nio.file.StandardOpenOption.TRUNCATE_EXISTING;
import static java.nio.file.StandardOpenOption.WRITE;

import io.millrace.schemas.MillraceException;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.flink.runtime.checkpoint.Checkpoints;
import org.apache.flink.util.FileUtils;

/**
 * One job's folder under {@code pipeline.state-dir}, held by one process at a time. The operating
 * system releases the lock when the process ends, however it ends.
 */
final class StateFolder implements AutoCloseable {
  private static final String METADATA = "_metadata";

  private final Path path;
  private final FileChannel lock;

  private StateFolder(Path path, FileChannel lock) {
    this.path = path;
    this.lock = lock;
  }

  static StateFolder lock(Path stateDir, String job) {
    try {
      Path path = Files.createDirectories(stateDir.resolve(job)).toRealPath();
      FileChannel lock = FileChannel.open(path.resolve("lock"), CREATE, WRITE);
      if (lock.tryLock() == null) {
        lock.close();
        throw new MillraceException(
            "Another %s job is already running on %s.\nStop it first. A second pipeline needs its own pipeline.name and pipeline.state-dir."
                .formatted(job, stateDir));
      }
      return new StateFolder(path, lock);
    } catch (IOException e) {
      throw new MillraceException(
          "Cannot keep state in %s: %s.\nSet pipeline.state-dir to a folder that this user can write."
              .formatted(stateDir, e),
          e);
    }
  }

  Path path() {
    return path;
  }

  /** A folder for temporary files, emptied of what a killed process left there. */
  Path freshScratch() throws IOException {
    deleteScratch();
    return Files.createDirectory(path.resolve("tmp"));
  }

  /** Names this folder on this machine, so that a copy of it is told apart from the original. */
  String instanceId() throws IOException {
    Path file = path.resolve("instance");
    if (!Files.exists(file)) {
      Path draft = path.resolve("instance.new");
      Files.writeString(
          draft, UUID.randomUUID().toString(), CREATE, TRUNCATE_EXISTING, WRITE, SYNC);
      Files.move(draft, file, ATOMIC_MOVE);
    }
    String identity = String.join("\n", Files.readString(file), path.toString(), hostName());
    return UUID.nameUUIDFromBytes(identity.getBytes(UTF_8)).toString();
  }

  /**
   * Finds the newest complete checkpoint, and deletes every other. Flink renames the metadata file
   * into place last, so a checkpoint that has one is whole.
   */
  Optional<Path> keepNewestCheckpoint() throws IOException {
    List<Path> folders;
    try (Stream<Path> children = Files.list(path)) {
      folders =
          children
              .filter(child -> String.valueOf(child.getFileName()).matches("(chk|savepoint)-.+"))
              .toList();
    }
    Path newest = null;
    long newestId = -1;
    for (Path folder : folders) {
      long id = Files.exists(folder.resolve(METADATA)) ? checkpointId(folder) : -1;
      if (id > newestId) {
        newest = folder;
        newestId = id;
      }
    }
    for (Path folder : folders) {
      if (!folder.equals(newest)) {
        FileUtils.deleteDirectory(folder.toFile());
      }
    }
    return Optional.ofNullable(newest);
  }

  @Override
  public void close() throws IOException {
    try (lock) {
      deleteScratch();
    }
  }

  private void deleteScratch() throws IOException {
    FileUtils.deleteDirectory(path.resolve("tmp").toFile());
  }

  /** Read from the metadata, because a savepoint's name does not tell where it falls. */
  private long checkpointId(Path folder) {
    try (DataInputStream in =
        new DataInputStream(
            new BufferedInputStream(Files.newInputStream(folder.resolve(METADATA))))) {
      return Checkpoints.loadCheckpointMetadata(in, getClass().getClassLoader(), folder.toString())
          .getCheckpointId();
    } catch (IOException | RuntimeException e) {
      throw new MillraceException(
          "The checkpoint in %s is damaged or unreadable.\nRestore it, or delete that folder: the job then starts over and reads everything again."
              .formatted(folder),
          e);
    }
  }

  private static String hostName() {
    try {
      return InetAddress.getLocalHost().getHostName();
    } catch (UnknownHostException e) {
      // A name that does not resolve is still the machine's name, and the message starts with it.
      return String.valueOf(e.getMessage()).replaceFirst(":.*", "");
    }
  }
}
