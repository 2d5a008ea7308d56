package io.millrace.system.servers;

/** Clean-up that runs when asked, or else when the JVM exits. */
final class ShutdownHook {
  private final Runnable cleanUp;
  private final Thread hook;

  private ShutdownHook(Runnable cleanUp) {
    this.cleanUp = cleanUp;
    this.hook = new Thread(cleanUp, "stop-servers");
  }

  /** The clean-up must be safe to run twice, also at the same time. */
  static ShutdownHook run(Runnable cleanUp) {
    ShutdownHook shutdownHook = new ShutdownHook(cleanUp);
    Runtime.getRuntime().addShutdownHook(shutdownHook.hook);
    return shutdownHook;
  }

  void runNow() {
    cleanUp.run();
    try {
      Runtime.getRuntime().removeShutdownHook(hook);
    } catch (IllegalStateException exiting) {
      // The caller is itself a shutdown hook, and ours will find nothing left to do.
    }
  }
}
