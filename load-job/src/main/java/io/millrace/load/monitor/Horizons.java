package io.millrace.load.monitor;

import io.millrace.runtime.kafka.TopicEntry;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.function.UnaryOperator;

/**
 * Each collection's {@link TombstoneHorizon}, which is checkpointed state. Any thread may read
 * them, but only their owner, Flink's coordinator thread, changes them.
 */
public final class Horizons {
  private final Executor owner;
  private volatile Map<String, TombstoneHorizon> current;

  public Horizons(Map<String, TombstoneHorizon> restored, Executor owner) {
    this.owner = owner;
    current = Map.copyOf(restored);
  }

  public Map<String, TombstoneHorizon> all() {
    return current;
  }

  /** That of a topic's present generation, once its splits have been made. */
  public Optional<TombstoneHorizon> of(TopicEntry topic) {
    return Optional.ofNullable(current.get(topic.namespace().toString()))
        .filter(it -> it.topicId().equals(topic.logId()));
  }

  /** Has the owner apply changes, each unless its topic has a new generation by then. */
  void update(Map<TopicEntry, UnaryOperator<TombstoneHorizon>> changes) {
    owner.execute(
        () -> {
          Map<TopicEntry, TombstoneHorizon> changed = new HashMap<>();
          changes.forEach(
              (topic, change) -> of(topic).ifPresent(old -> changed.put(topic, change.apply(old))));
          putAll(changed);
        });
  }

  /** For the owner alone. Returns whether it had any of them. */
  public boolean removeAll(Set<String> collections) {
    if (collections.stream().noneMatch(current::containsKey)) {
      return false;
    }
    Map<String, TombstoneHorizon> next = new HashMap<>(current);
    next.keySet().removeAll(collections);
    current = Collections.unmodifiableMap(next);
    return true;
  }

  /** For the owner alone. */
  public void putAll(Map<TopicEntry, TombstoneHorizon> horizons) {
    if (!horizons.isEmpty()) {
      Map<String, TombstoneHorizon> next = new HashMap<>(current);
      horizons.forEach((topic, horizon) -> next.put(topic.namespace().toString(), horizon));
      current = Collections.unmodifiableMap(next);
    }
  }
}
