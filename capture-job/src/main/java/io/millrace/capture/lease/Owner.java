package io.millrace.capture.lease;

import io.millrace.capture.mongo.ClusterIdentity;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Entries;
import java.util.Optional;

/**
 * The capture job that may write a pipeline's topics. This is a stored format.
 *
 * @param instance the same for a job and its restarts
 * @param submission the same only across Flink's own restarts, which cannot change the file
 * @param term new at every start
 * @param run the line of state that the topics are in step with
 * @param transactionalIds how many of them its writers use
 * @param claimedAtMillis later than that of the owner before; 0 in format 1
 */
public record Owner(
    String instance,
    String submission,
    String term,
    String run,
    int transactionalIds,
    ClusterIdentity cluster,
    long claimedAtMillis) {

  private static final Entries<Owner> ENTRIES = new Entries<>("owner", Owner.class);
  private static final String NAME = "capture";

  /** An entry of its own, since writing the owner again could undo a rival's claim. */
  private static final Entries<Sighting> SIGHTINGS = new Entries<>("cluster", Sighting.class);

  /** This is a stored format. */
  record Sighting(String term, ClusterIdentity cluster) {}

  /**
   * The cluster as this owner last saw it. Its signing key and its collections change with time.
   */
  ClusterIdentity latestCluster(ControlTopic control) {
    return control
        .get(SIGHTINGS, NAME)
        .filter(it -> it.term.equals(term))
        .map(Sighting::cluster)
        .orElse(cluster);
  }

  /** Records how the cluster looks now, if it is still the same one. */
  public void saw(ControlTopic control, ClusterIdentity now) {
    ClusterIdentity known = latestCluster(control);
    if (known.isSameAs(now) && !known.equals(now) && !now.marks().isEmpty()) {
      control.put(SIGHTINGS, NAME, new Sighting(term, now));
    }
  }

  public static Optional<Owner> of(ControlTopic control) {
    return control.get(ENTRIES, NAME);
  }

  void claim(ControlTopic control) {
    control.put(ENTRIES, NAME, this);
  }
}
