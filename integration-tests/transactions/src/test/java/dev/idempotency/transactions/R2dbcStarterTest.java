package dev.idempotency.transactions;

import static dev.idempotency.transactions.TestApplications.DATABASE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.CallerResolver;
import dev.idempotency.IdempotencyException;
import dev.idempotency.Idempotent;
import dev.idempotency.Mode;
import dev.idempotency.Operator;
import dev.idempotency.RejectDuplicateSubmit;
import dev.idempotency.transactions.R2dbcApplication.OrderService;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import reactor.core.publisher.Mono;

/** The selection and the start-up checks of the R2DBC store. */
class R2dbcStarterTest {

  private static final String URL = DATABASE.getR2dbcUrl();

  private static final String REDIS_CONFIGURATIONS =
      "org.springframework.boot.data.redis.autoconfigure.DataRedisAutoConfiguration,"
          + "org.springframework.boot.autoconfigure.data.redis.RedisAutoConfiguration";

  /** The jars that an application with the starters of R2DBC and this library does not have. */
  private static final Pattern UNRELATED_JAR =
      Pattern.compile(
          "^(postgresql|mysql|mariadb|HikariCP|dynamic|hibernate|mongodb|lettuce|tomcat|kotlin|spring-(jdbc|orm|web|data)|spring-boot-(jdbc|jpa|hibernate|data|web|tomcat|servlet|http|reactor-netty)).*\\.jar");

  @Test
  void onlyStoreIsSelectedAndNeedsNoJdbcLibrary(@TempDir Path directory) throws Exception {
    String key = TestApplications.createKey();
    String classPath =
        Stream.of(System.getProperty("java.class.path").split(File.pathSeparator, -1))
            .filter(entry -> !UNRELATED_JAR.matcher(new File(entry).getName()).matches())
            .collect(Collectors.joining(File.pathSeparator));
    Path output = directory.resolve("output.txt");
    Process process =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-cp",
                classPath,
                R2dbcApplication.class.getName(),
                URL,
                key)
            .redirectErrorStream(true)
            .redirectOutput(output.toFile())
            .start();
    try {
      assertThat(process.waitFor(3, TimeUnit.MINUTES)).isTrue();
    } finally {
      process.destroyForcibly();
    }

    assertThat(Files.readString(output)).contains("JDBC drivers: 0");
    assertThat(TestApplications.countEffects(key)).isOne();
  }

  @Test
  void applicationWithAnotherStoreKeepsIt() {
    try (ConfigurableApplicationContext context =
        R2dbcApplication.createBuilder(URL, OrderService.class, TestApplications.PrimaryPool.class)
            .properties(
                "idempotency.jdbc.initialize-schema=always",
                "spring.data.jpa.repositories.enabled=false",
                "spring.autoconfigure.exclude="
                    + REDIS_CONFIGURATIONS
                    + ",org.springframework.boot.hibernate.autoconfigure.HibernateJpaAutoConfiguration,"
                    + "org.springframework.boot.autoconfigure.orm.jpa.HibernateJpaAutoConfiguration")
            .run()) {
      assertThat(context.getBean(Operator.class).operations())
          .singleElement()
          .satisfies(operation -> assertThat(operation.guarantee()).startsWith("leased"));
      assertThat(context.getBeanFactory().containsSingleton("jdbcIdempotencyStore")).isTrue();
      assertThat(context.getBeanFactory().containsSingleton("r2dbcIdempotencyStore")).isFalse();
    }
  }

  @Test
  void transactionalModeWithoutTransactionFailsStartup() {
    SpringApplicationBuilder builder =
        R2dbcApplication.createBuilder(URL, UndeclaredService.class)
            .properties("idempotency.store=r2dbc");

    assertThatThrownBy(builder::run).hasMessageContaining("declares no reactive transaction");
  }

  @Test
  void submitGuardUsesOnlyStore() {
    try (ConfigurableApplicationContext context =
        R2dbcApplication.createBuilder(URL, FormService.class)
            .properties("spring.autoconfigure.exclude=" + REDIS_CONFIGURATIONS)
            .run()) {
      FormService forms = context.getBean(FormService.class);
      String text = TestApplications.createKey();
      forms.submit(text);

      assertThatThrownBy(() -> forms.submit(text))
          .isInstanceOf(IdempotencyException.class)
          .hasMessageContaining("Already sent");
    }
  }

  static class FormService {

    @Bean
    static CallerResolver callerResolver() {
      return () -> "user";
    }

    @RejectDuplicateSubmit(ttl = "1m", message = "Already sent")
    public void submit(String text) {}
  }

  static class UndeclaredService {

    @Idempotent(key = "#key", mode = Mode.TRANSACTIONAL)
    public Mono<String> post(String key) {
      return Mono.just(key);
    }
  }
}
