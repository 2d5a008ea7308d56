package io.millrace.ops;

import io.millrace.ops.verify.Verdict;
import io.millrace.ops.verify.Verify;
import io.millrace.runtime.config.Pipeline.Side;
import io.millrace.schemas.names.Namespace;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "verify", description = "Compare MongoDB with ClickHouse, value by value.")
final class VerifyCommand implements Callable<Integer> {
  @Mixin private PipelineArgument file;
  @Mixin private JsonOutput json;

  @Parameters(
      index = "1..*",
      paramLabel = "COLLECTION",
      converter = CollectionArgument.class,
      description = "As database.collection. Without any: all.")
  private List<Namespace> collections = new ArrayList<>();

  @Option(names = "--repair", description = "Repair what differs: by a replay, else by a resync.")
  private boolean repair;

  @Override
  public Integer call() {
    Verdict verdict =
        Verify.run(file.read(Side.values()), collections, repair, System.err::println);
    if (json.wanted()) {
      JsonOutput.print(verdict);
    } else {
      System.out.println(verdict.text(repair));
    }
    return verdict.equal() ? ExitCode.OK : ExitCode.SOFTWARE;
  }
}
