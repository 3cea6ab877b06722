package dev.idempotency.scenarios;

import static dev.idempotency.scenarios.TestApplication.createKey;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.idempotency.DuplicateRequestException;
import dev.idempotency.Idempotent;
import dev.idempotency.NotHashed;
import dev.idempotency.Operator;
import dev.idempotency.RejectDuplicateSubmit;
import dev.idempotency.spring.IdempotencyAutoConfiguration;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import javax.sql.DataSource;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ApplicationContext;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;
import org.springframework.transaction.annotation.Transactional;

/** Tests {@code @RejectDuplicateSubmit} on service methods, and the selection of its store. */
class SubmitGuardTest {

  private static final String MESSAGE = "Don't click {0} twice";

  private static TestApplication app;
  private static Comments comments;

  private final ApplicationContextRunner runner =
      new ApplicationContextRunner()
          .withConfiguration(AutoConfigurations.of(IdempotencyAutoConfiguration.class))
          .withBean(Comments.class);

  static class Comments {
    @RejectDuplicateSubmit(ttl = "1h", message = MESSAGE)
    @Transactional
    public Object post(String text, @NotHashed Callable<?> work) throws Exception {
      return work.call();
    }

    @RejectDuplicateSubmit(ttl = "200ms")
    public Thread post(String text) {
      return Thread.currentThread();
    }

    @RejectDuplicateSubmit(ttl = "1h", unless = "#result < 0")
    public int rate(String text, @NotHashed int result) {
      return result;
    }

    @RejectDuplicateSubmit(ttl = "1h", message = MESSAGE)
    public CompletableFuture<String> postAsync(
        String text, @NotHashed CompletableFuture<String> result) {
      return result;
    }
  }

  static class Orders {
    @Idempotent(key = "#id")
    public void place(String id) {}
  }

  static class TwoAnnotations {
    @Idempotent(key = "#id")
    @RejectDuplicateSubmit
    public void place(String id) {}
  }

  @BeforeAll
  static void startApplication() {
    app = StoreEnvironment.H2.builder().withOnly(Comments.class).start();
    comments = app.getBean(Comments.class);
  }

  @AfterAll
  static void closeApplication() {
    app.close();
  }

  @Test
  void duplicateIsRejectedWhileTheCallRunsAndAfterIt() throws Exception {
    String text = createKey();

    comments.post(
        text,
        () -> {
          assertThat(CompletableFuture.runAsync(() -> assertRejected(comments, text)).join())
              .isNull();
          return app.insertEffect(text).call();
        });

    assertRejected(comments, text);
    assertThat(comments.post(createKey(), () -> "other")).isEqualTo("other");
    assertThat(app.countEffects(text)).isOne();
  }

  @Test
  void callRunsAgainAfterTtlAndItsResultNeedNotBeStorable() {
    String text = createKey();
    assertThat(comments.post(text)).isSameAs(Thread.currentThread());

    await()
        .ignoreException(DuplicateRequestException.class)
        .until(() -> comments.post(text) != null);
  }

  @Test
  void failedCallDoesNotBlockItsRetry() throws Exception {
    String text = createKey();

    for (Exception failure : new Exception[] {new IllegalStateException(), new IOException()}) {
      assertThatThrownBy(() -> comments.post(text, app.insertEffectAndThrow(text, failure)))
          .isSameAs(failure);
    }
    assertThat(comments.post(text, () -> "ran")).isEqualTo("ran");

    assertThat(comments.rate(text, -1)).isEqualTo(-1);
    assertThat(comments.rate(text, 1)).isOne();
    assertDuplicate(() -> comments.rate(text, 2));
  }

  @Test
  void rollbackOfCallersTransactionReleasesTheKey() {
    String text = createKey();

    app.executeInTransaction(status -> {
      status.setRollbackOnly();
      return comments.rate(text, 1);
    });

    assertThat(comments.rate(text, 2)).isEqualTo(2);
  }

  @Test
  void futureIsGuardedUntilItCompletes() {
    String text = createKey();
    CompletableFuture<String> pending = new CompletableFuture<>();
    CompletableFuture<String> first = comments.postAsync(text, pending);

    assertThatThrownBy(comments.postAsync(text, pending)::join).hasRootCauseMessage(MESSAGE);

    pending.completeExceptionally(new IOException());
    assertThatThrownBy(first::join).hasCauseInstanceOf(IOException.class);
    assertThat(comments.postAsync(text, CompletableFuture.completedFuture("ran")).join())
        .isEqualTo("ran");
  }

  @Test
  void evictingRedisIsSelectedAndSharedByInstancesButNotByApplications() {
    try (Server redis =
        Server.start(
            ServerKind.REDIS, "--maxmemory", "50mb", "--maxmemory-policy", "allkeys-lru")) {
      DataSource database = createDatabase();
      ApplicationContextRunner shop =
          runner
              .withBean(DataSource.class, () -> createRouter(database))
              .withBean(
                  RedisConnectionFactory.class,
                  () -> new LettuceConnectionFactory(redis.host(), redis.port()))
              .withPropertyValues("spring.application.name=shop", "idempotency.store-timeout=30s");

      shop.run(context -> context.getBean(Comments.class).post("text", () -> "first"));
      shop.withPropertyValues("idempotency.store=redis")
          .run(context -> assertRejected(context.getBean(Comments.class), "text"));
      shop.withPropertyValues("spring.application.name=blog")
          .run(context -> assertGuards(context, "RedisStore"));
      shop.withPropertyValues("idempotency.store=redis")
          .withBean(Orders.class)
          .run(
              context -> assertThat(context).getFailure().hasMessageContaining("maxmemory-policy"));

      assertThat(
              new JdbcTemplate(database)
                  .queryForList(
                      "SELECT * FROM information_schema.tables WHERE table_schema = 'PUBLIC'"))
          .isEmpty();
    }
  }

  @Test
  void routingDataSourceNeedsNoScope() {
    runner
        .withBean(DataSource.class, () -> createRouter(createDatabase()))
        .run(context -> assertGuards(context, "JdbcStore"));
  }

  @Test
  void startupFailsWithoutRedisOrTableUnlessMemoryIsSelected() {
    ApplicationContextRunner jdbc = runner.withBean(DataSource.class, () -> createDatabase());
    jdbc.run(context -> assertGuards(context, "JdbcStore"));

    ApplicationContextRunner noTable =
        jdbc.withPropertyValues("idempotency.jdbc.initialize-schema=never");
    for (ApplicationContextRunner noStore : List.of(runner, noTable)) {
      noStore.run(context ->
          assertThat(context)
              .getFailure()
              .hasMessageContainingAll(
                  "Comments", "no store that all instances share", "idempotency.store=memory"));
      noStore
          .withPropertyValues("idempotency.store=memory")
          .run(context -> assertGuards(context, "MemoryStore"));
    }

    noTable
        .withPropertyValues("idempotency.store=jdbc")
        .run(
            context -> assertThat(context).getFailure().hasMessageContaining("idempotency_record"));
  }

  @Test
  void combinationWithIdempotentFailsStartup() {
    runner
        .withBean(TwoAnnotations.class)
        .run(context ->
            assertThat(context).getFailure().hasStackTraceContaining("has both @RejectDuplicate"));
  }

  private static void assertGuards(ApplicationContext context, String store) throws Exception {
    Comments bean = context.getBean(Comments.class);
    assertThat(bean.post("text", () -> "ran")).isEqualTo("ran");
    assertRejected(bean, "text");
    assertThat(context.getBean(Operator.class).operations())
        .isNotEmpty()
        .allSatisfy(operation -> assertThat(operation.store()).contains(store));
  }

  private static void assertRejected(Comments bean, String text) {
    assertThatExceptionOfType(DuplicateRequestException.class)
        .isThrownBy(() -> bean.post(text, () -> "duplicate"))
        .withMessage(MESSAGE);
  }

  private static void assertDuplicate(ThrowingCallable call) {
    assertThatExceptionOfType(DuplicateRequestException.class).isThrownBy(call);
  }

  private static DataSource createDatabase() {
    return new DriverManagerDataSource("jdbc:h2:mem:" + createKey() + ";DB_CLOSE_DELAY=-1");
  }

  private static DataSource createRouter(DataSource target) {
    AbstractRoutingDataSource router =
        new AbstractRoutingDataSource() {
          @Override
          protected Object determineCurrentLookupKey() {
            return "master";
          }
        };
    router.setTargetDataSources(Map.of("master", target));
    return router;
  }
}
