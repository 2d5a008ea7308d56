package io.millrace.system.harness;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;

/**
 * The classes of a running pipeline, parsed and verified once for every later launch. That saves
 * two fifths of a job's start, which is most of what the tests wait for.
 */
public final class ClassArchive {
  private static final File FILE = Project.ROOT.resolve("system-tests/target/jobs.jsa").toFile();
  private static final File DRAFT = new File(FILE + ".new");
  private static final File JARS = Project.ROOT.resolve("ops/target/lib").toFile();
  private static final String QUIET = " -Xlog:cds*=off";

  private ClassArchive() {}

  /** JVM options under which a launch writes the archive as it exits. */
  public static String optionsToWrite() {
    return Job.JAVA_OPTIONS + " -XX:ArchiveClassesAtExit=" + DRAFT + QUIET;
  }

  /** Lets later launches use what that launch wrote, now that it is whole. */
  public static void publish() {
    assertThat(DRAFT.renameTo(FILE)).as("the JVM wrote %s", DRAFT).isTrue();
  }

  /** JVM options for any other launch. */
  static String optionsToUse() {
    boolean current = FILE.lastModified() > JARS.lastModified();
    return Job.JAVA_OPTIONS + (current ? " -XX:SharedArchiveFile=" + FILE + QUIET : "");
  }
}
