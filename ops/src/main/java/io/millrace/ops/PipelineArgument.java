package io.millrace.ops;

import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.config.Pipeline.Side;
import io.millrace.runtime.config.PipelineFile;
import java.util.Set;
import picocli.CommandLine.Parameters;

/** The {@code FILE} that a command takes first, as a picocli mixin. */
final class PipelineArgument {
  @Parameters(index = "0", paramLabel = "FILE", description = "The pipeline file: a path or a URI.")
  private String location;

  /** Reads the sections of these sides, so that a command asks only for the secrets it uses. */
  Pipeline read(Side... sides) {
    return PipelineFile.read(location, Set.of(sides), System.getenv());
  }

  Pipeline readPresentSides() {
    return PipelineFile.readPresentSides(location, Set.of(Side.values()), System.getenv());
  }

  /** Reads load's sections, if the file has them. */
  Pipeline readWithoutCapture() {
    return PipelineFile.readPresentSides(location, Set.of(Side.LOAD), System.getenv());
  }
}
