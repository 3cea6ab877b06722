package dev.idempotency.spring;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideOutsideOfPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ArchitectureTest {

  private static final JavaClasses LIBRARY =
      new ClassFileImporter()
          .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
          .importPackages("dev.idempotency");

  @Test
  void coreDoesNotDependOnSpring() {
    noClasses()
        .that()
        .resideOutsideOfPackages(
            "dev.idempotency.spring..",
            "dev.idempotency.jdbc..",
            "dev.idempotency.r2dbc..",
            "dev.idempotency.mongodb..",
            "dev.idempotency.redis..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("org.springframework..", "dev.idempotency.spring..")
        .check(LIBRARY);
  }

  @ParameterizedTest
  @ValueSource(strings = {"jdbc", "redis", "mongodb", "memory"})
  void storeDependsOnlyOnSpi(String store) {
    String storePackage = "dev.idempotency." + store + "..";
    classes()
        .that()
        .resideInAPackage(storePackage)
        .should()
        .onlyDependOnClassesThat(
            resideInAnyPackage(storePackage, "dev.idempotency.spi")
                .or(resideOutsideOfPackage("dev.idempotency..")))
        .check(LIBRARY);
  }

  @Test
  void r2dbcStoreDependsOnlyOnSpiAndJdbcStore() {
    classes()
        .that()
        .resideInAPackage("dev.idempotency.r2dbc..")
        .should()
        .onlyDependOnClassesThat(
            resideInAnyPackage(
                    "dev.idempotency.r2dbc..", "dev.idempotency.jdbc", "dev.idempotency.spi")
                .or(resideOutsideOfPackage("dev.idempotency..")))
        .check(LIBRARY);
  }

  /**
   * An application with the R2DBC store has no spring-jdbc, and reaches no use in these classes.
   */
  @Test
  void statementLogicDoesNotDependOnSpringJdbc() {
    noClasses()
        .that()
        .resideInAnyPackage("dev.idempotency.jdbc", "dev.idempotency.r2dbc")
        .and()
        .haveNameNotMatching(
            ".*\\.(ConnectionGuard|DataSource(Inspector|Types)|HikariLeasePool|JdbcStoreComponents"
                + "|RouteGuard|Router|Shard\\w+|TransactionalSessionFactory)(\\$.*)?")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("org.springframework.jdbc..")
        .check(LIBRARY);
  }

  @Test
  void engineDoesNotDependOnAnyStore() {
    noClasses()
        .that()
        .resideInAnyPackage("dev.idempotency.internal..", "dev.idempotency.engine")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(
            "dev.idempotency.memory",
            "dev.idempotency.jdbc..",
            "dev.idempotency.r2dbc..",
            "dev.idempotency.mongodb..",
            "dev.idempotency.redis..")
        .check(LIBRARY);
  }

  @Test
  void springModuleDoesNotDependOnBootOrStarter() {
    noClasses()
        .that()
        .resideInAnyPackage("dev.idempotency.spring.internal..", "dev.idempotency.spring.async")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("org.springframework.boot..", "dev.idempotency.spring")
        .check(LIBRARY);
  }

  @Test
  void aopDoesNotDependOnWebOrMessaging() {
    noClasses()
        .that()
        .resideInAPackage("dev.idempotency.spring.internal.aop..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(
            "dev.idempotency.spring.internal.web..",
            "dev.idempotency.spring.internal.messaging..",
            "dev.idempotency.spring.internal.kafka..",
            "dev.idempotency.spring.internal.amqp..",
            "dev.idempotency.spring.internal.jms..",
            "dev.idempotency.spring.internal.rocketmq..")
        .check(LIBRARY);
  }

  @ParameterizedTest
  @ValueSource(strings = {"kafka", "amqp", "jms", "rocketmq"})
  void brokerPackageDependsOnlyOnMessaging(String broker) {
    String brokerPackage = "dev.idempotency.spring.internal." + broker;
    noClasses()
        .that()
        .resideInAPackage(brokerPackage)
        .should()
        .dependOnClassesThat(
            resideInAnyPackage("dev.idempotency..")
                .and(resideOutsideOfPackage(brokerPackage))
                .and(resideOutsideOfPackage("dev.idempotency.spring.internal.messaging"))
                .and(resideOutsideOfPackage("dev.idempotency.internal")))
        .check(LIBRARY);
  }

  @Test
  void packagesHaveNoCycles() {
    slices().matching("dev.(**)").should().beFreeOfCycles().check(LIBRARY);
  }

  @Test
  void noClassHasVagueName() {
    noClasses().should().haveNameMatching(".*(Util|Utils|Helper|Manager|Impl)").check(LIBRARY);
  }

  @Test
  void simpleClassNamesAreUnique() {
    assertThat(getTopLevelClasses().collect(groupingBy(JavaClass::getSimpleName)).values())
        .hasSizeGreaterThan(100)
        .filteredOn(sameName -> sameName.size() > 1)
        .isEmpty();
  }

  @Test
  void everyPublicTypeOutsideInternalIsInUserDocs() throws IOException {
    Set<String> documentedWords = new HashSet<>();
    try (Stream<Path> pages = Files.walk(Path.of("../docs"))) {
      for (Path page : pages.filter(ArchitectureTest::isUserPage).toList()) {
        documentedWords.addAll(List.of(Files.readString(page).split("\\W+")));
      }
    }

    assertThat(
            getTopLevelClasses()
                .filter(type -> type.getModifiers().contains(JavaModifier.PUBLIC))
                .filter(resideOutsideOfPackage("..internal.."))
                .map(JavaClass::getSimpleName))
        .isNotEmpty()
        .filteredOn(name -> !documentedWords.contains(name))
        .as("public types that no page in docs/ names")
        .isEmpty();
  }

  private static boolean isUserPage(Path path) {
    return path.toString().endsWith(".md") && !path.endsWith("architecture.md");
  }

  private static Stream<JavaClass> getTopLevelClasses() {
    return LIBRARY.stream()
        .filter(type -> type.isTopLevelClass() && !type.getSimpleName().equals("package-info"));
  }
}
