package io.millrace.capture.check;

import io.millrace.runtime.check.Finding;
import io.millrace.runtime.check.KafkaChecks;
import io.millrace.runtime.config.KafkaSettings.Delivery;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.config.SourceSettings;
import io.millrace.runtime.config.SourceSettings.Startup;
import io.millrace.runtime.kafka.Erasure;
import io.millrace.runtime.retry.Failures;
import io.millrace.runtime.retry.Threads;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** What the capture job needs of MongoDB, Kafka and the registry. It changes nothing. */
public final class CaptureChecks {
  private static final String FILE = "Pipeline file";

  private CaptureChecks() {}

  public static List<Finding> run(Pipeline pipeline) {
    List<Callable<List<Finding>>> servers =
        List.of(
            () -> MongoChecks.run(pipeline),
            () -> BrokerChecks.run(pipeline),
            () -> List.of(KafkaChecks.registry(pipeline.kafka())));
    // Side by side, since each server that is down takes a time-out to find.
    ExecutorService threads = Executors.newCachedThreadPool();
    try {
      List<Finding> findings = new ArrayList<>();
      threads.invokeAll(servers).forEach(server -> findings.addAll(Threads.await(server)));
      findings.addAll(promisesGivenUp(pipeline));
      return findings;

    } catch (InterruptedException e) {
      throw Failures.unchecked(e);
    } finally {
      threads.shutdownNow();
    }
  }

  private static List<Finding> promisesGivenUp(Pipeline pipeline) {
    SourceSettings source = pipeline.source();
    List<Finding> findings = new ArrayList<>();
    if (source.startup() != Startup.INITIAL) {
      findings.add(
          Finding.warning(
              FILE,
              "scan.startup.mode takes no snapshot, so tables lack documents that have not changed"
                  + " since capture began.",
              "To have them, run: millrace resync FILE COLLECTION..."));
    }
    if (!source.snapshotFilters().isEmpty()) {
      findings.add(
          Finding.warning(
              FILE,
              "initial.snapshotting.pipeline filters the snapshot, so tables lack the documents"
                  + " that it leaves out, until they change.",
              "To have them, remove it and run: millrace resync FILE COLLECTION..."));
    }
    if (Erasure.of(pipeline.kafka()).takesLongerThanPromised()) {
      findings.add(
          Finding.warning(
              FILE,
              "With the compaction lags of kafka.topic.properties, a deleted document's values can stay for more than 30 days.",
              "Keep both to 15 days or less."));
    }
    if (pipeline.kafka().delivery() == Delivery.AT_LEAST_ONCE) {
      findings.add(
          Finding.warning(
              FILE,
              "With kafka.delivery: at-least-once, subscribers may get a change twice, and a task"
                  + " that wakes after its successor has started is not fenced. Nor does a deleted document leave an idle topic.",
              "Remove the key to write in transactions."));
    }
    return findings;
  }
}
