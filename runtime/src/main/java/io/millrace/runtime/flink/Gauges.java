package io.millrace.runtime.flink;

import java.lang.ref.WeakReference;
import java.util.Map;
import java.util.Objects;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.MetricGroup;

/**
 * Keeps metrics true across restarts. Flink gives a restarted coordinator its old metric group, and
 * there refuses a second gauge of one name, so the first would go on showing an attempt that is
 * over.
 */
public final class Gauges {
  /** Only its registered gauges hold a group's values, so they go when the group does. */
  private static final Map<MetricGroup, WeakReference<Map<String, Supplier<?>>>> BY_GROUP =
      new WeakHashMap<>();

  private Gauges() {}

  /**
   * Has a group's gauge show this value from now on.
   *
   * @param lasting the group, or one under it, that is the same object after a restart
   */
  public static void show(MetricGroup group, MetricGroup lasting, String name, Supplier<?> value) {
    Map<String, Supplier<?>> values = valuesOf(lasting);
    if (values.put(name, value) == null) {
      group.gauge(name, (Gauge<?>) () -> Objects.requireNonNull(values.get(name)).get());
    }
  }

  private static synchronized Map<String, Supplier<?>> valuesOf(MetricGroup group) {
    WeakReference<Map<String, Supplier<?>>> known = BY_GROUP.get(group);
    Map<String, Supplier<?>> values = known == null ? null : known.get();
    if (values == null) {
      values = new ConcurrentHashMap<>();
      BY_GROUP.put(group, new WeakReference<>(values));
    }
    return values;
  }
}
