package io.millrace.runtime.check;

import io.millrace.runtime.retry.Threads;
import io.millrace.schemas.MillraceException;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs a job's checks before it starts. */
public final class Preflight {
  private static final Logger LOG = LoggerFactory.getLogger(Preflight.class);

  /** Flink's own restarts keep the job's classes, and so this. */
  private static final Set<String> PASSED = ConcurrentHashMap.newKeySet();

  private Preflight() {}

  /**
   * Runs the checks once for each submission of a job, so that a restart outlives a refused login.
   */
  public static void awaitOnce(String submission, Supplier<List<Finding>> checks) {
    if (!PASSED.contains(submission)) {
      await(checks);
      PASSED.add(submission);
    }
  }

  /** Waits until every server answers, then logs the warnings or throws the failures. */
  public static void await(Supplier<List<Finding>> checks) {
    String reported = "";
    while (true) {
      List<Finding> findings = checks.get();
      String failures = describe(findings, Finding.Level.FAILED);
      if (!failures.isEmpty()) {
        throw new MillraceException(failures);
      }
      String unreachable = describe(findings, Finding.Level.UNREACHABLE);
      if (unreachable.isEmpty()) {
        describe(findings, Finding.Level.WARNING).lines().forEach(line -> LOG.warn("{}", line));
        return;
      }
      if (!unreachable.equals(reported)) {
        LOG.warn("Waiting for {}", unreachable);
        reported = unreachable;
      }
      Threads.sleep(1000);
    }
  }

  private static String describe(List<Finding> findings, Finding.Level level) {
    return findings.stream()
        .filter(finding -> finding.level() == level)
        .map(finding -> finding.subject() + ": " + finding.message() + " " + finding.fix())
        .collect(Collectors.joining("\n"));
  }
}
