package io.millrace.capture.snapshot;

import static io.millrace.capture.TestValues.words;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.atomic.AtomicInteger;
import org.bson.RawBsonDocument;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ScanPositionTest {
  /** A word is a batch of one-digit ids. A / opens a new cursor, and a ! restarts the job. */
  @ParameterizedTest
  @CsvSource({
    "12 34, 1234, 0",
    "12 / 23, 123, 0",
    "12 ! 23, 123, 0",
    "12 / 34, 1234, 0",
    "122 3, 123, 1",
    "12 2, 12, 1",
    "12 / 223, 123, 1"
  })
  void eachIdIsReadOnce(String steps, String ids, int duplicates) {
    AtomicInteger counted = new AtomicInteger();
    ScanPosition position = new ScanPosition(null, counted::incrementAndGet);
    StringBuilder read = new StringBuilder();
    for (String step : words(steps)) {
      if (step.matches("\\d+")) {
        position
            .advance(
                step.chars()
                    .mapToObj(id -> RawBsonDocument.parse("{_id: " + (char) id + "}"))
                    .toList())
            .forEach(it -> read.append(it.getKey().id()));
      } else {
        position =
            step.equals("!")
                ? new ScanPosition(position.save(), counted::incrementAndGet)
                : position;
        position.reopen();
      }
    }

    assertThat(read).hasToString(ids);
    assertThat(counted).hasValue(duplicates);
  }
}
