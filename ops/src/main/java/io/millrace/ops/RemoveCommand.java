package io.millrace.ops;

import io.millrace.load.repair.TableRemoval;
import io.millrace.ops.remove.Removal;
import io.millrace.runtime.config.Pipeline;
import io.millrace.schemas.names.Namespace;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "remove",
    description =
        "List what Millrace made for collections or the whole pipeline, and with --yes delete it.")
final class RemoveCommand implements Runnable {
  @Mixin private PipelineArgument file;

  @Parameters(
      index = "1..*",
      paramLabel = "COLLECTION",
      converter = CollectionArgument.class,
      description = "As database.collection. With none, the whole pipeline.")
  private List<Namespace> collections = new ArrayList<>();

  @Option(
      names = "--gone",
      description = "The collections that the file no longer selects, or MongoDB no longer has.")
  private boolean gone;

  @Option(names = "--yes", description = "Delete. There is no way back.")
  private boolean confirmed;

  @Override
  public void run() {
    Pipeline pipeline = gone ? file.readPresentSides() : file.readWithoutCapture();
    try (Removal removal = new Removal(pipeline)) {
      List<Namespace> chosen =
          gone
              ? Stream.concat(collections.stream(), removal.gone().stream()).toList()
              : collections;
      boolean whole = collections.isEmpty() && !gone;
      List<TableRemoval.Step> steps =
          whole ? removal.ofThePipeline() : removal.ofCollections(chosen);
      if (steps.isEmpty()) {
        System.out.println("There is nothing to remove.");
        return;
      }
      if (confirmed) {
        removal.requireUnused(chosen);
      }
      for (TableRemoval.Step step : steps) {
        if (confirmed) {
          step.action().run();
        }
        System.out.println(step.description());
      }
      System.out.println(
          confirmed ? "\nDeleted." : "\nNothing was deleted. Add --yes to delete these.");
      if (pipeline.sinkSection() == null) {
        System.out.println("Tables are left, since the file has no sink:.");
      }
      if (whole) {
        System.out.println("The jobs' checkpoints and savepoints are left for you to delete.");
      }
    }
  }
}
