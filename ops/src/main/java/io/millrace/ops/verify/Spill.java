package io.millrace.ops.verify;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.schemas.Json;
import io.millrace.schemas.MillraceException;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.Writer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/**
 * Differences in a temporary file, since every document may be one. Only this user can read the
 * file, and it goes with the process. Write them all, then read.
 */
final class Spill implements AutoCloseable {
  private static final int BATCH = 10_000;

  private final FileChannel file;
  private final Writer lines;
  private long size;

  Spill() {
    try {
      file =
          FileChannel.open(
              Files.createTempFile("millrace-verify", null),
              StandardOpenOption.READ,
              StandardOpenOption.WRITE,
              StandardOpenOption.DELETE_ON_CLOSE);
    } catch (IOException e) {
      throw failure(e);
    }
    lines = Channels.newWriter(file, UTF_8);
  }

  void add(Difference difference) {
    try {
      lines.write(Json.write(difference) + "\n");
      size++;
    } catch (IOException e) {
      throw failure(e);
    }
  }

  long size() {
    return size;
  }

  void inBatches(Consumer<List<Difference>> action) {
    try {
      lines.flush();
      BufferedReader reader = new BufferedReader(Channels.newReader(file.position(0), UTF_8));
      for (long left = size; left > 0; left -= BATCH) {
        List<Difference> batch = new ArrayList<>();
        while (batch.size() < Math.min(BATCH, left)) {
          batch.add(Json.read(reader.readLine(), Difference.class));
        }
        action.accept(batch);
      }
    } catch (IOException e) {
      throw failure(e);
    }
  }

  @Override
  public void close() {
    try {
      file.close();
    } catch (IOException e) {
      throw failure(e);
    }
  }

  private static MillraceException failure(IOException cause) {
    return new MillraceException(
        "Cannot keep a list of ids in %s: %s.\nMake room there, or put -Djava.io.tmpdir=DIR in MILLRACE_JAVA_OPTS."
            .formatted(System.getProperty("java.io.tmpdir"), cause.getMessage()),
        cause);
  }
}
