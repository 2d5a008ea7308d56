package io.millrace.load.source;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.load.monitor.TombstoneHorizon;
import io.millrace.load.route.Destination;
import io.millrace.load.sink.TableTarget;
import io.millrace.load.table.RowLookup;
import io.millrace.load.table.TopicReady;
import io.millrace.runtime.config.Route;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.sql.TableName;
import io.millrace.schemas.names.Namespace;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** What load keeps in checkpoints, and what it concludes from it. */
class StateTest {
  private static final TopicEntry TOPIC =
      new TopicEntry(
          new Namespace("app", "orders"), "shop.app.orders", "T1", 2, 7, false, "", null, 0);
  private static final Bookmark.Trust ALL = (target, receipts, loaded) -> loaded;

  /** As version 1 wrote them. A release must go on reading these. */
  private static final String SPLIT =
      """
      {"collection":"app.orders","topic":"shop.app.orders","partition":1,"bookmark":{"topicId":"T1",\
      "marks":{"ods.a":{"token":"a1","offset":50},"ods.b":{"token":"b1","offset":60}}}}""";

  private static final String STATE =
      """
      {"watches":{"app.orders":{"topicId":"T1","loadedUpToMillis":1000,"sweepAfterMillis":900,"tables":["ods.a"]}},"unassigned":[%s]}"""
          .formatted(SPLIT);

  private static Bookmark stored() throws IOException {
    return ((LoadSplit) LoadSplit.SERIALIZER.deserialize(1, SPLIT.getBytes(UTF_8)))
        .stored.bookmark();
  }

  private static TopicReady.Target target(String table, String token, Map<Integer, Long> filled) {
    Destination destination = new Destination(new TableName("ods", table), Route.Options.DEFAULT);
    return new TopicReady.Target(destination, rowsOf(destination.storage()), token, filled);
  }

  private static RowLookup rowsOf(TableName table) {
    return new RowLookup(table, "id", null, "_id", "_source", "_version", true, true, true);
  }

  private static TombstoneHorizon horizon() {
    return new TombstoneHorizon("T1", 1000, 0, Set.of("ods.a"), null, null);
  }

  private static List<Long> startsOf(Bookmark bookmark, TopicReady.Target... targets) {
    TopicReady ready =
        TopicsReadyEvent.of(List.of(new TopicReady(TOPIC, List.of(targets), Set.of(), null)))
            .topics()
            .get(0);
    return bookmark.reconcile(ready, 1, ALL, 0).route(ready).targets().stream()
        .map(TableTarget::fromOffset)
        .toList();
  }

  @Test
  void storedStateIsReadAndWrittenAsItWas() throws IOException {
    LoadState state = LoadState.SERIALIZER.deserialize(1, STATE.getBytes(UTF_8));

    assertThat(state.horizons())
        .containsEntry(
            "app.orders", new TombstoneHorizon("T1", 1000, 900, Set.of("ods.a"), null, null));
    assertThat(new LoadSplit(state.unassigned().get(0)).getStartingOffset()).isEqualTo(50);
    assertThat(new String(LoadState.SERIALIZER.serialize(state), UTF_8)).isEqualTo(STATE);
  }

  @Test
  void stateOfALaterReleaseIsRefused() {
    assertThatThrownBy(() -> LoadState.SERIALIZER.deserialize(2, STATE.getBytes(UTF_8)))
        .hasMessageContaining("later release");
  }

  @Test
  void onlyTheTableThatIsNewOrWasDroppedStartsAgain() throws IOException {
    assertThat(
            startsOf(
                stored(),
                target("a", "a2", Map.of()),
                target("b", "b1", Map.of()),
                target("c", "c1", Map.of())))
        .containsExactly(0L, 60L, 0L);
  }

  @Test
  void rebuiltTableGoesOnFromTheEarlierOfTheReplayAndLoad() throws IOException {
    assertThat(
            startsOf(
                stored(),
                target("a", "a2", Map.of(1, 40L)),
                target("b", "b2", Map.of(1, 70L)),
                target("c", "c1", Map.of(1, 70L))))
        .containsExactly(40L, 60L, 70L);
  }

  @Test
  void tableThatIsAheadKeepsItsPlaceWhileAnotherCatchesUp() throws IOException {
    TopicReady.Target[] targets = {target("a", "a1", Map.of()), target("b", "b1", Map.of())};
    TopicReady ready = new TopicReady(TOPIC, List.of(targets), Set.of(), null);
    Bookmark started = stored().reconcile(ready, 1, ALL, 0);

    assertThat(startsOf(started.advancedTo(55, null, started.route(ready), 0), targets))
        .containsExactly(55L, 60L);
  }

  @Test
  void tableThatHasLostEverythingIsSweptOnce() throws IOException {
    TopicReady ready = new TopicReady(TOPIC, List.of(target("a", "a1", Map.of())), Set.of(), null);

    assertThat(stored().isFarAheadOf(stored().reconcile(ready, 1, ALL, 7))).isFalse();
    assertThat(
            stored().isFarAheadOf(stored().reconcile(ready, 1, (target, receipts, loaded) -> 0, 7)))
        .isTrue();
    TombstoneHorizon due = horizon().rewound(7, 900);
    assertThat(due.needsSweep()).isTrue();
    assertThat(due.swept(due).rewound(7, 950).needsSweep()).isFalse();
    assertThat(due.swept(due).rewound(8, 950).needsSweep()).isTrue();
  }

  @Test
  void sweepIsDueOnceLoadHasCaughtUpAfterTombstonesMayHaveExpired() {
    TombstoneHorizon late = horizon().after(true, 1400, 500, 1501);

    assertThat(late.needsSweep()).isFalse();
    TombstoneHorizon caughtUp = late.after(true, 1600, 500, 1700);
    assertThat(caughtUp.needsSweep()).isTrue();
    assertThat(caughtUp.swept(caughtUp).needsSweep()).isFalse();
    assertThat(caughtUp.after(true, 9000, 500, 9000).swept(caughtUp).needsSweep()).isTrue();
  }

  @Test
  void idleTopicOrAShortDelayNeedsNoSweep() {
    assertThat(horizon().after(false, 9000, 500, 9000).needsSweep()).isFalse();
    assertThat(horizon().after(true, 1500, 500, 1500).needsSweep()).isFalse();
  }
}
