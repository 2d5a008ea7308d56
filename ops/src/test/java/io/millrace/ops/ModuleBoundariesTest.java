package io.millrace.ops;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.xpath.XPathConstants;
import javax.xml.xpath.XPathFactory;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.w3c.dom.NodeList;

/** The jobs meet only in Kafka and the registry, and the formats that they share need no Flink. */
class ModuleBoundariesTest {
  @ParameterizedTest
  @CsvSource({
    "capture-job, load-job|ops|compose|clickhouse.*",
    "load-job,    capture-job|ops|compose|.*mongodb.*",
    "runtime,     .*-job|ops|compose|clickhouse.*|.*mongodb.*",
    "schemas,     flink.*|runtime|.*-job|ops|compose"
  })
  void moduleDeclaresNoForbiddenDependency(String module, String forbidden) throws Exception {
    NodeList names =
        (NodeList)
            XPathFactory.newInstance()
                .newXPath()
                .evaluate(
                    "//dependency/artifactId",
                    DocumentBuilderFactory.newInstance()
                        .newDocumentBuilder()
                        .parse(Path.of("..", module, "pom.xml").toFile()),
                    XPathConstants.NODESET);
    List<String> declared =
        IntStream.range(0, names.getLength())
            .mapToObj(i -> names.item(i).getTextContent())
            .toList();

    assertThat(declared).isNotEmpty().noneMatch(name -> name.matches(forbidden));
  }
}
