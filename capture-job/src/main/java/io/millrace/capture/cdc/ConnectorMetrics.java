package io.millrace.capture.cdc;

import io.millrace.runtime.flink.Gauges;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Objects;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.MetricGroup;

/** Sends the gauges that the connector's assigner registers through {@link Gauges}. */
final class ConnectorMetrics {
  private ConnectorMetrics() {}

  @SuppressWarnings("unchecked")
  static <C extends SplitEnumeratorContext<?>> C lasting(C context) {
    return (C) wrap(SplitEnumeratorContext.class, context);
  }

  private static Object wrap(Class<?> type, Object target) {
    return Proxy.newProxyInstance(
        type.getClassLoader(),
        new Class<?>[] {type},
        (proxy, method, arguments) -> call(target, method, arguments));
  }

  private static Object call(Object target, Method method, Object[] arguments) throws Throwable {
    if (target instanceof MetricGroup group && method.getName().equals("gauge")) {
      String name = arguments[0].toString();
      Gauge<?> gauge = (Gauge<?>) arguments[1];
      // The enumerator's own group is a new object each time, but a group under it is not.
      Gauges.show(group, group.addGroup("connector"), name, gauge::getValue);
      return gauge;
    }
    try {
      Object result = method.invoke(target, arguments);
      return result instanceof MetricGroup ? wrap(method.getReturnType(), result) : result;
    } catch (InvocationTargetException e) {
      throw Objects.requireNonNull(e.getCause());
    }
  }
}
