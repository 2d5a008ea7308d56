package io.millrace.ops;

import io.millrace.load.repair.Replay;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.sql.TableName;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.TypeConversionException;

@Command(
    name = "replay",
    description = "Rebuild a table from Kafka, while readers and the load job go on.")
final class ReplayCommand implements Runnable {
  @Mixin private PipelineArgument file;

  @Parameters(
      index = "1",
      paramLabel = "TABLE",
      converter = Name.class,
      description = "The routed name, as database.table.")
  private TableName table;

  @Option(
      names = "--into",
      paramLabel = "TABLE",
      converter = Name.class,
      description = "Fill this table instead, and leave the first alone.")
  private @Nullable TableName into;

  @Override
  public void run() {
    Replay.Result result;
    ProgressBar bar = new ProgressBar("Replaying");
    try {
      result = Replay.run(file.read(Pipeline.Side.LOAD), table, into, bar::show);
    } finally {
      bar.finish();
    }
    System.out.printf(
        Locale.ROOT,
        result.rebuilt()
            ? "Rebuilt %s from %,d records in %.1f s.%n"
            : "Added to %s from %,d records in %.1f s. It holds more than its topics, so its rows and its layout were kept.%n",
        result.table(),
        result.rows(),
        result.took().toMillis() / 1000.0);
  }

  static final class Name implements ITypeConverter<TableName> {
    @Override
    public TableName convert(String name) {
      int dot = name.indexOf('.');
      if (dot <= 0 || dot == name.length() - 1) {
        throw new TypeConversionException("'" + name + "' is not of the form database.table");
      }
      return new TableName(name.substring(0, dot), name.substring(dot + 1));
    }
  }
}
