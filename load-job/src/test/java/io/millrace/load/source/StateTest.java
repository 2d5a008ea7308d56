package io.millrace.load.source;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.load.Destination;
import io.millrace.load.sink.Feed;
import io.millrace.load.table.RowLookup;
import io.millrace.schemas.Namespace;
import io.millrace.schemas.control.TopicEntry;
import io.millrace.schemas.pipeline.Route;
import io.millrace.schemas.pipeline.TableName;
import java.io.IOException;
import java.util.List;
import java.util.Map;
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
      {"watches":{"app.orders":{"topicId":"T1","loadedUpToMillis":1000,"sweepAfterMillis":900}},"unassigned":[%s]}"""
          .formatted(SPLIT);

  private static Bookmark stored() throws IOException {
    return ((LoadSplit) LoadSplit.SERIALIZER.deserialize(1, SPLIT.getBytes(UTF_8)))
        .stored.bookmark();
  }

  private static Opening.Target target(String table, String token, Map<Integer, Long> filled) {
    Destination destination = new Destination(new TableName("ods", table), Route.Options.DEFAULT);
    return new Opening.Target(destination, rowsOf(destination.storage()), token, filled);
  }

  private static RowLookup rowsOf(TableName table) {
    return new RowLookup(table, "id", "_id", "_source", "_version", true, true);
  }

  private static Watch watch() {
    return new Watch("T1", 1000, 0, null, null, null);
  }

  private static List<Long> startsOf(Bookmark bookmark, Opening.Target... targets) {
    Opening opening =
        Opening.Message.of(List.of(new Opening(TOPIC, List.of(targets), null))).openings().get(0);
    return bookmark.reconcile(opening, 1, ALL, 0).feed(opening).outlets().stream()
        .map(Feed.Outlet::fromOffset)
        .toList();
  }

  @Test
  void storedStateIsReadAndWrittenAsItWas() throws IOException {
    LoadState state = LoadState.SERIALIZER.deserialize(1, STATE.getBytes(UTF_8));

    assertThat(state.watches())
        .containsEntry("app.orders", new Watch("T1", 1000, 900, null, null, null));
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
  void usersTableKeepsThePlaceThatWasStoredWithoutItsId() {
    Destination destination = new Destination(new TableName("ods", "a"), Route.Options.DEFAULT);
    Bookmark stored = new Bookmark("T1", Map.of("ods.a", new Bookmark.Mark("own", 50, null)), null);

    assertThat(
            startsOf(
                stored,
                new Opening.Target(destination, rowsOf(destination.name()), "id", Map.of())))
        .containsExactly(50L);
    assertThat(startsOf(stored, target("a", "a1", Map.of()))).containsExactly(0L);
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
    Opening.Target[] targets = {target("a", "a1", Map.of()), target("b", "b1", Map.of())};
    Opening opening = new Opening(TOPIC, List.of(targets), null);
    Bookmark started = stored().reconcile(opening, 1, ALL, 0);

    assertThat(startsOf(started.advancedTo(55, null, started.feed(opening), 0), targets))
        .containsExactly(55L, 60L);
  }

  @Test
  void tableThatHasLostEverythingIsSweptOnce() throws IOException {
    Opening opening = new Opening(TOPIC, List.of(target("a", "a1", Map.of())), null);

    assertThat(stored().isFarAheadOf(stored().reconcile(opening, 1, ALL, 7))).isFalse();
    assertThat(
            stored()
                .isFarAheadOf(stored().reconcile(opening, 1, (target, receipts, loaded) -> 0, 7)))
        .isTrue();
    Watch due = watch().rewound(7, 900);
    assertThat(due.needsSweep()).isTrue();
    assertThat(due.swept(due).rewound(7, 950).needsSweep()).isFalse();
    assertThat(due.swept(due).rewound(8, 950).needsSweep()).isTrue();
  }

  @Test
  void sweepIsDueOnceLoadHasCaughtUpAfterTombstonesMayHaveExpired() {
    Watch late = watch().after(true, 1400, 500, 1501);

    assertThat(late.needsSweep()).isFalse();
    Watch caughtUp = late.after(true, 1600, 500, 1700);
    assertThat(caughtUp.needsSweep()).isTrue();
    assertThat(caughtUp.swept(caughtUp).needsSweep()).isFalse();
    assertThat(caughtUp.after(true, 9000, 500, 9000).swept(caughtUp).needsSweep()).isTrue();
  }

  @Test
  void idleTopicOrAShortDelayNeedsNoSweep() {
    assertThat(watch().after(false, 9000, 500, 9000).needsSweep()).isFalse();
    assertThat(watch().after(true, 1500, 500, 1500).needsSweep()).isFalse();
  }
}
