package io.millrace.schemas.control;

import java.lang.ref.WeakReference;
import java.util.Map;
import java.util.Objects;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Keeps metrics true across restarts. Flink gives a restarted coordinator its old metric group, and
 * there refuses a second gauge of one name, so the first would go on showing an attempt that is
 * over.
 */
public final class Gauges {
  /** Only its registered gauges hold a group's values, so they go when the group does. */
  private static final Map<Object, WeakReference<Map<String, Supplier<?>>>> BY_GROUP =
      new WeakHashMap<>();

  private Gauges() {}

  /** Has a group's gauge show this value from now on. Only its first use calls {@code register}. */
  public static void show(
      Object group, String name, Supplier<?> value, Consumer<Supplier<?>> register) {
    Map<String, Supplier<?>> values = valuesOf(group);
    if (values.put(name, value) == null) {
      register.accept(() -> Objects.requireNonNull(values.get(name)).get());
    }
  }

  private static synchronized Map<String, Supplier<?>> valuesOf(Object group) {
    WeakReference<Map<String, Supplier<?>>> known = BY_GROUP.get(group);
    Map<String, Supplier<?>> values = known == null ? null : known.get();
    if (values == null) {
      values = new ConcurrentHashMap<>();
      BY_GROUP.put(group, new WeakReference<>(values));
    }
    return values;
  }
}
