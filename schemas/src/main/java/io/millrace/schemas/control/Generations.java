package io.millrace.schemas.control;

import io.millrace.schemas.Namespace;
import java.util.HashMap;
import java.util.Map;

/** How any part of either job has capture give a topic a new generation. */
public final class Generations {
  /** By collection: a generation that its topic has to get past. */
  private static final Entries<Integer> SPENT = new Entries<>("spent", Integer.class);

  private Generations() {}

  /** Records that offsets of this generation, or of an earlier one, may be used twice. */
  public static void spend(ControlTopic control, Namespace collection, int generation) {
    spend(control, Map.of(collection, generation));
  }

  public static void spend(ControlTopic control, Map<Namespace, Integer> generations) {
    Map<Namespace, Integer> higher = new HashMap<>(generations);
    control.refresh();
    higher.entrySet().removeIf(it -> it.getValue() <= spent(control, it.getKey()));
    control.putAll(SPENT, higher);
  }

  /** The highest generation that is spent, or 0. */
  public static int spent(ControlTopic control, Namespace collection) {
    return control.get(SPENT, collection).orElse(0);
  }

  public static boolean isSpent(ControlTopic control, TopicEntry topic) {
    return topic.generation() <= spent(control, topic.namespace());
  }
}
