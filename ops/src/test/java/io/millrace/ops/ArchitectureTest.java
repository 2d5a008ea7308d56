package io.millrace.ops;

import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.simpleName;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The rules of the layout that docs/design.md describes. */
class ArchitectureTest {
  private static final JavaClasses PRODUCT =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages("io.millrace");

  @Test
  void packagesHaveNoCycles() {
    slices().matching("io.millrace.(**)").should().beFreeOfCycles().check(PRODUCT);
  }

  @Test
  void schemasDoNoIo() {
    noClasses()
        .that()
        .resideInAPackage("io.millrace.schemas..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(
            "java.net..",
            "java.nio.file..",
            "java.nio.channels..",
            "org.apache.kafka.clients..",
            "org.slf4j..")
        .check(PRODUCT);
  }

  @Test
  void flinkStaysAtTheEdgeOfEachJob() {
    noClasses()
        .that()
        .resideOutsideOfPackages(
            "io.millrace.runtime.flink",
            "io.millrace.capture",
            "io.millrace.capture.cdc",
            "io.millrace.load",
            "io.millrace.*.source",
            "io.millrace.*.sink",
            "io.millrace.ops..")
        .should()
        .dependOnClassesThat(
            resideInAPackage("org.apache.flink..").and(not(simpleName("ResumeTokenUtils"))))
        .check(PRODUCT);
  }

  @Test
  void onlyAPartOfAJobHoldsAllItsResources() {
    classes()
        .that()
        .haveSimpleName("TaskResources")
        .should()
        .onlyHaveDependentClassesThat()
        .haveNameMatching(
            ".*\\.(TaskResources|Supervisor|BatchFetcher|LoadEnumerator|RestoreChecks|(Capture|Load)Writer)")
        .check(PRODUCT);
  }

  @Test
  void timeOfDayComesFromAClock() {
    noClasses()
        .that()
        .resideOutsideOfPackage("io.millrace.compose..")
        .should()
        .callMethod(System.class, "currentTimeMillis")
        .orShould()
        .callMethod(Instant.class, "now")
        .check(PRODUCT);
  }

  @Test
  void noClassNameIsUsedTwice() {
    assertThat(
            PRODUCT.stream()
                .filter(JavaClass::isTopLevelClass)
                .map(JavaClass::getSimpleName)
                .filter(name -> !name.equals("package-info")))
        .hasSizeGreaterThan(200)
        .doesNotHaveDuplicates();
  }

  @Test
  void eachPackageSaysWhatItIsFor() throws IOException {
    for (String module :
        List.of("schemas", "runtime", "capture-job", "load-job", "compose", "ops")) {
      try (Stream<Path> files = Files.walk(Path.of("..", module, "src", "main", "java"))) {
        assertThat(
                files
                    .filter(Files::isRegularFile)
                    .map(file -> file.resolveSibling("package-info.java")))
            .isNotEmpty()
            .allMatch(Files::exists);
      }
    }
  }
}
