package io.millrace.system.soak;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;

/**
 * Which faults come when. It depends on the seed alone.
 *
 * @param watched faults that come alone, and last until {@code status} has shown them
 * @param lastRounds come once the history has been judged, since they rewrite it
 */
record Schedule(List<Fault> watched, List<Round> rounds, List<Round> lastRounds) {
  private static final int OVERLAP = 6;
  private static final int CHEAP_DECKS = Integer.getInteger("millrace.decks", 8);
  private static final int LONGEST_DELAY_MILLIS = 2000;
  private static final int LONGEST_HOLD_MILLIS = 3000;

  /** A fault that begins after {@code delay}, and goes on for {@code hold} once it has fired. */
  record Strike(Fault fault, Duration delay, Duration hold) {}

  /**
   * Faults that overlap.
   *
   * @param settles whether the pipeline may recover before the next round
   */
  record Round(List<Strike> strikes, boolean settles) {}

  /**
   * Every fault twice, and the cheap ones once more for each deck, after two that are watched. Four
   * more accompany the last rounds' restores.
   */
  static Schedule full(long seed) {
    Random random = new Random(seed);
    List<Fault> all = Stream.of(Fault.values()).filter(fault -> !fault.rewritesHistory()).toList();
    List<Fault> deck = shuffled(all, random);
    deck.addAll(shuffled(all, random));
    Collections.nCopies(CHEAP_DECKS, all)
        .forEach(more -> more.stream().filter(fault -> !fault.isCostly()).forEach(deck::add));
    Collections.shuffle(deck, random);
    List<Round> rounds = rounds(deck, random);
    List<Fault> last =
        new ArrayList<>(
            List.of(
                Fault.RESTORE_KAFKA,
                Fault.RESTORE_MONGODB,
                Fault.RESTORE_KAFKA,
                Fault.RESTORE_MONGODB));
    shuffled(all, random).stream()
        .filter(fault -> fault != Fault.RETYPE)
        .limit(4)
        .forEach(last::add);
    return new Schedule(
        shuffled(all, random).stream()
            .filter(fault -> fault.blocks().isPresent())
            .limit(2)
            .toList(),
        rounds,
        rounds(shuffled(last, random), random));
  }

  /** One fault for each target, both commands, and the three restores. */
  static Schedule brief(long seed) {
    Random random = new Random(seed);
    List<Fault> deck =
        List.of(
            Fault.KILL_CAPTURE,
            Fault.KILL_LOAD,
            Fault.PAUSE_KAFKA,
            Fault.CUT_REGISTRY,
            Fault.STALL_CLICKHOUSE,
            Fault.KILL_PRIMARY,
            Fault.REFUSE_TABLE,
            Fault.RESYNC,
            Fault.REPLAY);
    List<Fault> restores =
        List.of(Fault.RESTORE_CLICKHOUSE, Fault.RESTORE_KAFKA, Fault.RESTORE_MONGODB);
    return new Schedule(
        List.of(Fault.CUT_CLICKHOUSE),
        rounds(shuffled(deck, random), random),
        rounds(shuffled(restores, random), random));
  }

  List<Fault> faults() {
    return Stream.concat(
            watched.stream(),
            Stream.concat(rounds.stream(), lastRounds.stream())
                .flatMap(round -> round.strikes().stream())
                .map(Strike::fault))
        .toList();
  }

  private static List<Round> rounds(List<Fault> left, Random random) {
    List<Round> rounds = new ArrayList<>();
    while (!left.isEmpty()) {
      List<Strike> strikes = deal(left, random);
      rounds.add(new Round(strikes, left.isEmpty() || random.nextInt(4) > 0));
    }
    return rounds;
  }

  private static List<Strike> deal(List<Fault> left, Random random) {
    List<Strike> strikes = new ArrayList<>();
    for (Fault fault : List.copyOf(left)) {
      if (strikes.size() < OVERLAP
          && strikes.stream().allMatch(strike -> strike.fault().canOverlap(fault))) {
        left.remove(fault);
        strikes.add(
            new Strike(
                fault,
                Duration.ofMillis(random.nextInt(LONGEST_DELAY_MILLIS)),
                Duration.ofMillis(random.nextInt(LONGEST_HOLD_MILLIS))));
      }
    }
    return strikes;
  }

  private static List<Fault> shuffled(List<Fault> faults, Random random) {
    List<Fault> deck = new ArrayList<>(faults);
    Collections.shuffle(deck, random);
    return deck;
  }
}
