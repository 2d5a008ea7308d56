package io.millrace.compose;

import java.util.List;

/** How to run one kind of server as a local process. */
public interface ServerSpec {
  /** Every port that the server listens on, the clients' first. */
  List<Integer> ports();

  /**
   * Fetches the server, writes its configuration and returns its command line, which must name the
   * home folder within its first few arguments. Data that is already there is kept.
   */
  List<String> prepare(ServerDirectory home, Downloads downloads);

  /** Whether the server is ready for clients. */
  boolean answers();
}
