package io.millrace.compose;

/** Clean-up that runs when asked, or else when the JVM exits. */
final class OnExit {
  private final Runnable cleanUp;
  private final Thread hook;

  private OnExit(Runnable cleanUp) {
    this.cleanUp = cleanUp;
    this.hook = new Thread(cleanUp, "stop-servers");
  }

  /** The clean-up must be safe to run twice, also at the same time. */
  static OnExit run(Runnable cleanUp) {
    OnExit onExit = new OnExit(cleanUp);
    Runtime.getRuntime().addShutdownHook(onExit.hook);
    return onExit;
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
