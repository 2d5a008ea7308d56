package io.millrace.ops;

import io.millrace.compose.StackException;
import io.millrace.runtime.config.PipelineFileException;
import io.millrace.runtime.retry.RestartException;
import io.millrace.schemas.MillraceException;
import java.io.PrintWriter;
import org.apache.logging.log4j.LogManager;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/** The {@code millrace} command. */
@Command(
    name = "millrace",
    description = "Keeps ClickHouse tables equal to MongoDB collections, through Kafka.",
    mixinStandardHelpOptions = true,
    versionProvider = Millrace.Version.class,
    scope = ScopeType.INHERIT,
    subcommands = {
      DemoCommand.class,
      StackCommand.class,
      InitCommand.class,
      CheckCommand.class,
      JobCommand.Run.class,
      JobCommand.Capture.class,
      JobCommand.Load.class,
      StatusCommand.class,
      VerifyCommand.class,
      ReplayCommand.class,
      ResyncCommand.class,
      RemoveCommand.class,
      CommandLine.HelpCommand.class,
    })
public final class Millrace {
  private Millrace() {}

  public static void main(String[] args) {
    // A thread that logs while another is still reading the configuration prints to stdout.
    LogManager.getContext(false);
    System.exit(commandLine().execute(args));
  }

  static CommandLine commandLine() {
    return new CommandLine(new Millrace())
        .setExpandAtFiles(false)
        .setParameterExceptionHandler(Millrace::wrongUsage)
        .setExecutionExceptionHandler(Millrace::failed);
  }

  private static int wrongUsage(ParameterException mistake, String[] args) {
    CommandLine command = mistake.getCommandLine();
    PrintWriter err = command.getErr();
    // The message repeats a stray argument, which may be a connection string.
    err.println(String.valueOf(mistake.getMessage()).replaceAll("://.*@", "://...@"));
    if (!UnmatchedArgumentException.printSuggestions(mistake, err)) {
      command.usage(err);
    }
    return ExitCode.USAGE;
  }

  /** Anything but these is a defect in Millrace, and keeps its stack trace. */
  private static int failed(Exception failure, CommandLine command, ParseResult parsed)
      throws Exception {
    if (!(failure instanceof MillraceException
        || failure instanceof RestartException
        || failure instanceof StackException)) {
      throw failure;
    }
    command.getErr().println(failure.getMessage());
    return failure instanceof PipelineFileException ? ExitCode.USAGE : ExitCode.SOFTWARE;
  }

  static final class Version implements IVersionProvider {
    @Override
    public String[] getVersion() {
      return new String[] {"Millrace " + Millrace.class.getPackage().getImplementationVersion()};
    }
  }
}
