package io.millrace.load.source;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;

class GroupOffsetsTest {
  private static final TopicPartition BUSY = new TopicPartition("t", 0);
  private static final TopicPartition IDLE = new TopicPartition("t", 1);

  private final GroupOffsets offsets = new GroupOffsets();

  @Test
  void onlyWhatHasMovedOrHasFailedIsCommitted() {
    offsets.saved(1, Map.of(BUSY, 5L, IDLE, 7L));
    offsets.answered(offsets.due(1), new IOException());
    offsets.saved(2, Map.of(BUSY, 5L, IDLE, 7L));
    assertThat(offsets.due(2)).containsOnlyKeys(BUSY, IDLE);

    offsets.answered(offsets.due(2), null);
    offsets.saved(3, Map.of(BUSY, 6L, IDLE, 7L));
    assertThat(offsets.due(3)).containsOnlyKeys(BUSY);
  }
}
