package io.millrace.capture.mask;

import java.util.Collection;
import java.util.HashMap;
import java.util.Map;

/** Dotted paths as a tree, seen from one place in a document. Never changed once it is built. */
final class PathTree {
  static final PathTree NONE = new PathTree();

  private final Map<String, PathTree> children = new HashMap<>();
  private boolean ends;

  private PathTree() {}

  static PathTree of(Collection<String> paths) {
    PathTree root = new PathTree();
    for (String path : paths) {
      PathTree node = root;
      for (String step : path.split("\\.", -1)) {
        node = node.children.computeIfAbsent(step, unused -> new PathTree());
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
  PathTree field(String name, boolean byPrefix) {
    int dot = name.indexOf('.');
    if (dot < 0) {
      return children.getOrDefault(name, NONE);
    }
    PathTree node = this;
    for (String step : name.split("\\.", -1)) {
      node = node.children.getOrDefault(step, NONE);
      if (node.ends && byPrefix) {
        break;
      }
    }
    return node;
  }

  /** The paths as seen from an array's element: all of them, and the rest of any with its index. */
  PathTree element(int index) {
    PathTree indexed = children.get(Integer.toString(index));
    return indexed == null ? this : union(this, indexed);
  }

  private static PathTree union(PathTree one, PathTree other) {
    PathTree both = new PathTree();
    both.ends = one.ends || other.ends;
    both.children.putAll(one.children);
    other.children.forEach((step, child) -> both.children.merge(step, child, PathTree::union));
    return both;
  }
}
