package io.millrace.schemas.mask;

import java.util.Collection;
import java.util.HashMap;
import java.util.Map;

/** Dotted paths as a tree, seen from one place in a document. Never changed once it is built. */
final class Paths {
  static final Paths NONE = new Paths();

  private final Map<String, Paths> children = new HashMap<>();
  private boolean ends;

  private Paths() {}

  static Paths of(Collection<String> paths) {
    Paths root = new Paths();
    for (String path : paths) {
      Paths node = root;
      for (String step : path.split("\\.", -1)) {
        node = node.children.computeIfAbsent(step, unused -> new Paths());
      }
      node.ends = true;
    }
    return root;
  }

  /** Whether a path names this very place. */
  boolean endsHere() {
    return ends;
  }

  /** Whether no path names this place or anything in it. */
  boolean isEmpty() {
    return !ends && children.isEmpty();
  }

  /**
   * The paths as seen from a field, whose name may itself hold dots.
   *
   * @param byPrefix whether the path {@code a} also names a field called {@code a.b}
   */
  Paths field(String name, boolean byPrefix) {
    int dot = name.indexOf('.');
    if (dot < 0) {
      return children.getOrDefault(name, NONE);
    }
    Paths node = this;
    for (String step : name.split("\\.", -1)) {
      node = node.children.getOrDefault(step, NONE);
      if (node.ends && byPrefix) {
        break;
      }
    }
    return node;
  }

  /** The paths as seen from an array's element: all of them, and the rest of any with its index. */
  Paths element(int index) {
    Paths indexed = children.get(Integer.toString(index));
    return indexed == null ? this : union(this, indexed);
  }

  private static Paths union(Paths one, Paths other) {
    Paths both = new Paths();
    both.ends = one.ends || other.ends;
    both.children.putAll(one.children);
    other.children.forEach((step, child) -> both.children.merge(step, child, Paths::union));
    return both;
  }
}
