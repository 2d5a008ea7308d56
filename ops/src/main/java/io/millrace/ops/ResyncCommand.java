package io.millrace.ops;

import io.millrace.ops.resync.ResyncRequest;
import io.millrace.schemas.names.Namespace;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
    name = "resync",
    description = "Have the running capture job read collections again, and wait until it has.")
final class ResyncCommand implements Runnable {
  @Mixin private PipelineArgument file;

  @Parameters(
      index = "1..*",
      arity = "1..*",
      paramLabel = "COLLECTION",
      converter = CollectionArgument.class,
      description = "As database.collection.")
  private List<Namespace> collections = new ArrayList<>();

  @Override
  public void run() {
    new ResyncRequest(file.read(), System.err::println).run(collections);
    System.out.println("Kafka has the result, and the load job applies it.");
  }
}
