package io.millrace.compose;

import com.sun.jna.NativeLibrary;
import com.sun.jna.Pointer;
import java.util.Arrays;

/**
 * Runs ClickHouse's embedded build, which holds the real HTTP server, in a JVM of its own.
 *
 * <p>Its classpath is this module and JNA, so it can use nothing else.
 */
final class ClickHouseMain {
  private ClickHouseMain() {}

  /** Takes the library's path, then ClickHouse's own command line. */
  public static void main(String[] arguments) {
    NativeLibrary library = NativeLibrary.getInstance(arguments[0]);
    String[] argv = Arrays.copyOfRange(arguments, 1, arguments.length);
    // The JVM raises SIGSEGV in normal work, which ClickHouse's handlers would take for a crash.
    library.getFunction("chdb_set_signal_handlers_enabled").invokeVoid(new Object[] {0});
    Pointer result =
        library.getFunction("chdb_query_cmdline").invokePointer(new Object[] {argv.length, argv});
    String error =
        library.getFunction("chdb_result_error").invokeString(new Object[] {result}, false);
    System.err.println(error == null ? "ClickHouse stopped." : error);
    System.exit(1);
  }
}
