package io.millrace.system.soak;

import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.MongoException;
import io.millrace.system.harness.Background;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Project;
import io.millrace.system.harness.Source;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Random writes under random faults; then heal, and judge. A seed fixes the writes and the faults,
 * though not how they interleave. {@code -Dmillrace.seeds=7,8} chooses the seeds.
 */
@Tag("soak")
@Isolated
class SoakIT {
  static LongStream seeds() {
    String seeds = System.getProperty("millrace.seeds", Project.isSoak() ? "1,2,3,4,5" : "1");
    return Stream.of(seeds.split(",", -1)).mapToLong(Long::parseLong);
  }

  @ParameterizedTest(name = "seed {0}")
  @MethodSource("seeds")
  void nothingIsLostStaleRevivedOrDuplicated(long seed) {
    Schedule schedule = Project.isSoak() ? Schedule.full(seed) : Schedule.brief(seed);
    try (Rig rig = new Rig(seed % 2 == 1)) {
      new Run(rig, seed).follow(schedule);
    } catch (AssertionError | RuntimeException e) {
      // The test's own report comes after the last seed, which may be hours away.
      System.out.printf("soak seed %d failed: %s%n", seed, e);
      throw e;
    }
  }

  /** One seed's run. */
  private static final class Run {
    private final Instant began = Instant.now();
    private final List<Duration> recoveries = new ArrayList<>();
    private final Rig rig;
    private final Pipeline pipeline;
    private final Injector injector;
    private final long seed;
    private int probes;

    Run(Rig rig, long seed) {
      this.rig = rig;
      this.pipeline = rig.pipeline;
      this.injector = new Injector(rig);
      this.seed = seed;
    }

    void follow(Schedule schedule) {
      log("logs in target/runs/" + pipeline.name());
      Workload workload = new Workload(rig.shop, seed);
      workload.fill();
      rig.start("capture");
      rig.start("load");
      pipeline.awaitCaptured();
      rig.shop.all().forEach(Source::awaitLoaded);
      rig.shop.prices().awaitLoaded();

      Judge judge = new Judge(rig);
      Reader reader = new Reader(rig.shop);
      try (Background writer = new Background(unused -> workload.step());
          Background reading = new Background(reader::read)) {
        schedule.watched().forEach(this::watch);
        schedule.rounds().forEach(this::play);
        log("healed after " + writer.steps() + " steps and " + reading.steps() + " queries");
      }
      log(injector.tables.awaitRetyped() + " fields have moved to another type");
      pipeline.awaitHealth();
      int historyChanges = judge.judgeHistory();
      try (Background writer = new Background(unused -> workload.step());
          Background reading = new Background(reader::read)) {
        schedule.lastRounds().forEach(this::play);
        log("healed after " + writer.steps() + " more steps and " + reading.steps() + " queries");
      }
      pipeline.awaitHealth();
      assertThat(workload.acknowledged()).containsOnlyKeys(Workload.Step.values());
      long documents = judge.judgeCopies(rig.shop.all().subList(0, Project.size(2, 5)));

      List<Long> seconds = recoveries.stream().map(Duration::toSeconds).sorted().toList();
      log(
          "writes acknowledged: %s, unknown: %d"
              .formatted(workload.acknowledged(), workload.unknown()));
      assertThat(reader.answers()).isGreaterThan(100);
      log(
          "%d answers had each document once, %d of them by a deletion vector"
              .formatted(reader.answers(), reader.answersByVector()));
      log("seconds to recover: " + seconds);
      log(
          "%d faults, %d documents, %d changes in the history: none lost, stale, revived or duplicate"
              .formatted(schedule.faults().size(), documents, historyChanges));
    }

    private void watch(Fault fault) {
      String stage = fault.blocks().orElseThrow();
      // A job that is dead or frozen cannot say that it is stuck.
      boolean silent =
          fault.target() == Fault.Target.CAPTURE || fault.target() == Fault.Target.LOAD;
      String state = silent ? "stopped" : "stuck";
      log(fault.toString());
      injector.apply(
          fault,
          () ->
              pipeline.awaitStatus(
                  stage + " to be " + state,
                  status -> {
                    assertThat(status.state(stage)).as("%s", status).isEqualTo(state);
                    assertThat(status.healthy()).isFalse();
                  }));
      log("status showed " + stage + " " + state);
      awaitRecovery();
    }

    private void play(Schedule.Round round) {
      log(round.strikes().stream().map(Schedule.Strike::fault).toList().toString());
      Parallel.forEach(
          round.strikes(),
          strike -> {
            pass(strike.delay());
            injector.apply(strike.fault(), () -> pass(strike.hold()));
          });
      if (round.settles()) {
        awaitRecovery();
      }
    }

    /** Waits until a write made now is in ClickHouse, with no help but a killed job's restart. */
    private void awaitRecovery() {
      Instant healed = Instant.now();
      Source pulse = pipeline.source(Pipeline.PULSE);
      pipeline.awaitTrue("MongoDB to take a write", () -> probe(pulse));
      pulse.table().whereId("probe " + probes).awaitCount(1);
      Duration recovery = Duration.between(healed, Instant.now());
      recoveries.add(recovery);
      log("recovered in " + recovery.toSeconds() + " s");
    }

    private boolean probe(Source pulse) {
      try {
        pulse.insert("{_id: 'probe " + ++probes + "'}");
        return true;
      } catch (MongoException duringAnElection) {
        return false;
      }
    }

    private static void pass(Duration time) {
      long end = System.nanoTime() + time.toNanos();
      for (long left = time.toNanos(); left > 0; left = end - System.nanoTime()) {
        LockSupport.parkNanos(left);
      }
    }

    private void log(String line) {
      System.out.printf(
          "soak seed %d, %3d s: %s%n",
          seed, Duration.between(began, Instant.now()).toSeconds(), line);
    }
  }
}
