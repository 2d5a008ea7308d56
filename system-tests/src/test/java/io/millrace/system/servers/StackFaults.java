package io.millrace.system.servers;

import io.millrace.compose.Server;
import io.millrace.compose.Stack;
import java.util.Map;

/** Breaks and mends the servers of a {@link Stack}. */
public final class StackFaults {
  private final Stack stack;

  public StackFaults(Stack stack) {
    this.stack = stack;
  }

  /** The process id of each server that is running now. */
  public Map<Server, Long> pids() {
    return stack.pids();
  }

  public Node node(Server server) {
    return new Node(stack.process(server));
  }

  /** Kills the server if it runs, and returns once it is ready again, with its data. */
  public void restart(Server server) {
    node(server).kill();
    stack.start(server);
  }
}
