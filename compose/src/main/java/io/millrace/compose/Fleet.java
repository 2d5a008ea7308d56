package io.millrace.compose;

import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;

/** The processes that one test owns. They end when it closes them, fails to start, or exits. */
final class Fleet implements AutoCloseable {
  private final Path dir;
  private final Downloads downloads = new Downloads(System.err::println);
  private final List<Daemon> daemons = new CopyOnWriteArrayList<>();
  private final OnExit killAll = OnExit.run(() -> daemons.forEach(Daemon::kill));

  private Fleet(Path dir) {
    this.dir = Disk.folder(dir);
  }

  /** Leaves no process behind if the work throws. */
  static <T> T start(Path dir, Function<Fleet, T> work) {
    Fleet fleet = new Fleet(dir);
    try {
      return work.apply(fleet);
    } catch (RuntimeException e) {
      fleet.close();
      throw e;
    }
  }

  Path dir() {
    return dir;
  }

  Downloads downloads() {
    return downloads;
  }

  /** A process that is not started yet. */
  Daemon add(String name, Recipe recipe) {
    Daemon daemon = new Daemon(name, dir.resolve(name), recipe, downloads);
    daemons.add(daemon);
    return daemon;
  }

  void startAll() {
    Wait.forAll(daemons, Daemon::start);
  }

  @Override
  public void close() {
    killAll.runNow();
  }
}
