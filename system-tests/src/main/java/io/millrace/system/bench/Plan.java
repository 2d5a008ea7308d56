package io.millrace.system.bench;

import java.time.Duration;
import java.util.Set;

/**
 * What one invocation measures.
 *
 * @param writing how long the works with live writes are measured for
 */
record Plan(
    Set<Work> works, Set<Contender> contenders, int documents, int collections, Duration writing) {

  boolean has(Work work) {
    return works.contains(work);
  }

  boolean has(Contender contender) {
    return contenders.contains(contender);
  }
}
