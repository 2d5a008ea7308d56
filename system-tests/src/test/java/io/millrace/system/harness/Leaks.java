package io.millrace.system.harness;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.header.Header;

/** Searches all that a pipeline has stored for a value that must stay in MongoDB. */
public final class Leaks {
  private Leaks() {}

  /** Looks in every topic, aborted records too, and in every state file and log. */
  public static void assertNone(Pipeline pipeline, String secret) {
    String[] forms = forms(secret.getBytes(UTF_8));
    for (String topic : pipeline.kafka().topics(pipeline.name())) {
      for (ConsumerRecord<byte[], byte[]> record :
          pipeline.kafka().read(topic, IsolationLevel.READ_UNCOMMITTED)) {
        Stream.concat(
                Stream.of(record.key(), record.value()),
                Stream.of(record.headers().toArray()).map(Header::value))
            .filter(Objects::nonNull)
            .forEach(
                bytes ->
                    assertThat(new String(bytes, ISO_8859_1))
                        .as("a record of %s", topic)
                        .doesNotContain(forms));
      }
    }
    try (Stream<Path> files = Files.walk(pipeline.folder())) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        assertThat(Stream.of(forms).filter(Files.readString(file, ISO_8859_1)::contains))
            .as("%s", file)
            .isEmpty();
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** As text, in hex, and in Base64 wherever in a longer value it may start. */
  private static String[] forms(byte[] secret) {
    List<String> forms = new ArrayList<>();
    forms.add(new String(secret, ISO_8859_1));
    forms.add(HexFormat.of().formatHex(secret));
    forms.add(HexFormat.of().withUpperCase().formatHex(secret));
    for (int skip = 0; skip < 3; skip++) {
      int end = skip + (secret.length - skip) / 3 * 3;
      forms.add(Base64.getEncoder().encodeToString(Arrays.copyOfRange(secret, skip, end)));
    }
    return forms.toArray(String[]::new);
  }
}
