package io.millrace.ops;

import io.millrace.ops.check.Check;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "check",
    description = "Test each prerequisite, and show each topic, table and DDL. Changes nothing.")
final class CheckCommand implements Callable<Integer> {
  @Mixin private PipelineArgument file;
  @Mixin private JsonOutput json;

  @Option(names = "--flink-sql", description = "Also show the Flink SQL that reads each topic.")
  private boolean flinkSql;

  @Override
  public Integer call() throws InterruptedException {
    Check check = Check.run(file.readPresentSides(), flinkSql);
    if (json.wanted()) {
      JsonOutput.print(check);
    } else {
      System.out.println(check.text());
    }
    return check.ok() ? ExitCode.OK : ExitCode.SOFTWARE;
  }
}
