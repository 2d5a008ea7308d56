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

  /** Deals from shuffled decks of every fault, so that none is left out of a long enough run. */
  static Schedule of(long seed, int watched, int decks) {
    Random random = new Random(seed);
    List<Fault> left = new ArrayList<>();
    for (int deck = 0; deck < decks; deck++) {
      left.addAll(shuffled(random));
    }
    List<Round> rounds = new ArrayList<>();
    while (!left.isEmpty()) {
      List<Strike> strikes = deal(left, random);
      rounds.add(new Round(strikes, left.isEmpty() || random.nextInt(4) > 0));
    }
    return new Schedule(
        shuffled(random).stream()
            .filter(fault -> fault.blocks().isPresent())
            .limit(watched)
            .toList(),
        rounds);
  }

  /** The same schedule, ending early. */
  Schedule limit(int count) {
    List<Round> first = new ArrayList<>(rounds.subList(0, count - 1));
    first.add(new Round(rounds.get(count - 1).strikes(), true));
    return new Schedule(watched, first);
  }

  List<Fault> faults() {
    return Stream.concat(
            watched.stream(),
            rounds.stream().flatMap(round -> round.strikes().stream()).map(Strike::fault))
        .toList();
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

  private static List<Fault> shuffled(Random random) {
    List<Fault> deck = new ArrayList<>(List.of(Fault.values()));
    Collections.shuffle(deck, random);
    return deck;
  }
}
