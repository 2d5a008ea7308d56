package io.millrace.ops;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectWriter;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import com.fasterxml.jackson.databind.cfg.EnumFeature;
import picocli.CommandLine.Option;

/** The {@code --json} option, as a picocli mixin. */
final class JsonOutput {
  @Option(names = "--json", description = "Print the result as JSON.")
  private boolean wanted;

  boolean wanted() {
    return wanted;
  }

  /** Prints records, maps and lists to standard output. Record components are in snake case. */
  static void print(Object value) {
    ObjectWriter writer =
        new ObjectMapper()
            .setPropertyNamingStrategy(PropertyNamingStrategies.SNAKE_CASE)
            .configure(EnumFeature.WRITE_ENUMS_TO_LOWERCASE, true)
            .writerWithDefaultPrettyPrinter();
    try {
      System.out.println(writer.writeValueAsString(value));
    } catch (JsonProcessingException e) {
      throw new IllegalArgumentException(value.getClass() + " has no JSON form", e);
    }
  }
}
