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
 */
record Schedule(List<Fault> watched, List<Round> rounds) {
  private static final int OVERLAP = 4;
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

  /** Every fault twice, after two that are watched. */
  static Schedule full(long seed) {
    Random random = new Random(seed);
    List<Fault> all = List.of(Fault.values());
    List<Fault> deck = shuffled(all, random);
    deck.addAll(shuffled(all, random));
    List<Round> rounds = rounds(deck, random);
    return new Schedule(
        shuffled(all, random).stream()
            .filter(fault -> fault.blocks().isPresent())
            .limit(2)
            .toList(),
        rounds);
  }

  /** One fault for each target, and both commands. */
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
            Fault.RESYNC,
            Fault.REPLAY);
    return new Schedule(List.of(Fault.CUT_CLICKHOUSE), rounds(shuffled(deck, random), random));
  }

  List<Fault> faults() {
    return Stream.concat(
            watched.stream(),
            rounds.stream().flatMap(round -> round.strikes().stream()).map(Strike::fault))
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
          && strikes.stream().noneMatch(strike -> strike.fault().target() == fault.target())) {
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
