package dev.idempotency.scenarios;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.idempotency.Idempotency;
import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.Idempotent;
import dev.idempotency.Mode;
import dev.idempotency.spring.IdempotencyAutoConfiguration;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.io.IOException;
import java.util.Objects;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Lazy;
import org.springframework.core.Ordered;

/** Tests the configurations that fail the start-up, and their error messages. */
@ExtendWith(OutputCaptureExtension.class)
@SuppressWarnings("UnusedMethod")
class StartupTest {

  private final ApplicationContextRunner runner =
      new ApplicationContextRunner()
          .withConfiguration(AutoConfigurations.of(IdempotencyAutoConfiguration.class));

  record Order(String id) {}

  static class ValidService {
    @Idempotent(key = "#p0")
    public void pay(String id) {}
  }

  static class Private {
    @Idempotent(key = "'k'")
    private void pay() {}
  }

  static class Static {
    @Idempotent(key = "#p0")
    public static void pay(String id) {}
  }

  static class FinalMethod {
    @Idempotent(key = "#p0")
    public final void pay(String id) {}
  }

  static final class FinalClass {
    @Idempotent(key = "#p0")
    public void pay(String id) {}
  }

  static class NoKey {
    @Idempotent
    public void pay(String id) {}
  }

  @Lazy
  static class LazyNoKey {
    @Idempotent
    public void pay(String id) {}
  }

  static class InvalidSyntax {
    @Idempotent(key = "#id +")
    public void pay(String id) {}
  }

  static class MissingVariablePrefix {
    @Idempotent(key = "id")
    public void pay(String id) {}
  }

  static class NoVariable {
    @Idempotent(key = "#ids")
    public void pay(String id) {}
  }

  static class NoProperty {
    @Idempotent(key = "#order.number")
    public void pay(Order order) {}
  }

  static class NoBean {
    @Idempotent(key = "#id", scope = "@tenants.current()")
    public void pay(String id) {}
  }

  static class InvalidTtl {
    @Idempotent(key = "#id", ttl = "a day")
    public void pay(String id) {}
  }

  static class NoUnit {
    @Idempotent(key = "#id", ttl = "86400")
    public void pay(String id) {}
  }

  static class ZeroLease {
    @Idempotent(key = "#id", lease = "0s")
    public void pay(String id) {}
  }

  static class NoStore {
    @Idempotent(key = "#id", store = "mongo")
    public void pay(String id) {}
  }

  static class ContentKeyWithoutTtl {
    @Idempotent(key = "#requestHash")
    public void pay(String id) {}
  }

  static class Streaming {
    @Idempotent(key = "#id")
    public Stream<String> pay(String id) {
      return Stream.of(id);
    }
  }

  static class Unstorable {
    @Idempotent(key = "#id")
    public Thread pay(String id) {
      return null;
    }
  }

  static class NoTransactionManager {
    @Idempotent(key = "#id", mode = Mode.TRANSACTIONAL)
    public void pay(String id) {}
  }

  static class RetryForWithoutHold {
    @Idempotent(key = "#id", retryFor = IOException.class)
    public void pay(String id) {}
  }

  static class Overloaded {
    @Idempotent(key = "#id")
    public void pay(String id) {}

    @Idempotent(key = "#id")
    public void pay(long id) {}
  }

  static Stream<Arguments> getInvalidDeclarations() {
    return Stream.of(
        arguments(Private.class, "is private"),
        arguments(Static.class, "is static"),
        arguments(FinalMethod.class, "Remove final"),
        arguments(FinalClass.class, "Remove final"),
        arguments(NoKey.class, "It has no key"),
        arguments(LazyNoKey.class, "It has no key"),
        arguments(InvalidSyntax.class, "Use SpEL syntax"),
        arguments(MissingVariablePrefix.class, "Write an argument as #id"),
        arguments(NoVariable.class, "no variable #ids"),
        arguments(NoProperty.class, "no property 'number'"),
        arguments(NoBean.class, "no bean named 'tenants'"),
        arguments(InvalidTtl.class, "'a day' is not a duration"),
        arguments(NoUnit.class, "'86400' has no unit"),
        arguments(ZeroLease.class, "The lease is PT0S"),
        arguments(NoStore.class, "no store named 'mongo'"),
        arguments(ContentKeyWithoutTtl.class, "Set a short ttl"),
        arguments(Streaming.class, "java.util.stream.Stream"),
        arguments(Unstorable.class, "java.lang.Thread"),
        arguments(NoTransactionManager.class, "transaction manager"),
        arguments(RetryForWithoutHold.class, "Set onUncertain = HOLD"),
        arguments(Overloaded.class, "Set a unique name on each"));
  }

  @ParameterizedTest
  @MethodSource("getInvalidDeclarations")
  void invalidDeclarationErrorNamesMethod(Class<?> bean, String expectedMessage) {
    assertStartupFails(
        runner.withPropertyValues("idempotency.store=memory").withUserConfiguration(bean),
        bean.getName() + ".pay",
        expectedMessage);
  }

  private static void assertStartupFails(
      ApplicationContextRunner runner, String... expectedFragments) {
    runner.run(context ->
        assertThat(context)
            .getFailure()
            .hasStackTraceContaining(expectedFragments[0])
            .satisfies(failure ->
                assertThat(
                        Stream.iterate((Throwable) failure, Objects::nonNull, Throwable::getCause))
                    .filteredOn(IdempotencyConfigurationException.class::isInstance)
                    .anySatisfy(
                        cause -> assertThat(cause).hasMessageContainingAll(expectedFragments))));
  }

  @Test
  void missingStoreFailsStartup() {
    assertStartupFails(
        runner.withUserConfiguration(ValidService.class), "no store", "ValidService.pay");
    assertStartupFails(runner.withPropertyValues("idempotency.store=redis"), "starter-data-redis");
  }

  public static class ContentKeyWithoutCaller {
    @Idempotent(key = "#requestHash", ttl = "5s")
    public void pay(String id) {}
  }

  @Test
  void contentKeyRequiresCallerResolver() {
    assertStartupFails(
        runner
            .withClassLoader(
                new org.springframework.boot.test.context.FilteredClassLoader(
                    "org.springframework.security"))
            .withPropertyValues("idempotency.store=memory")
            .withUserConfiguration(ContentKeyWithoutCaller.class),
        "CallerResolver");
  }

  record EarlyPostProcessor(ValidService dependency) implements BeanPostProcessor, Ordered {
    @Override
    public int getOrder() {
      return 0;
    }
  }

  @Test
  void unproxiedBeanFailsStartup() {
    assertStartupFails(
        runner
            .withPropertyValues("idempotency.store=memory")
            .withUserConfiguration(ValidService.class, EarlyPostProcessor.class),
        "too early",
        "ValidService.pay");
  }

  @Test
  void rejectsUnknownProperty() {
    runner
        .withPropertyValues("idempotency.tll=3d")
        .run(
            context -> assertThat(context).getFailure().hasStackTraceContaining("idempotency.tll"));
  }

  @Test
  void rejectsPropertiesWithSpringPrefix() {
    assertStartupFails(
        runner.withPropertyValues("spring.idempotency.ttl=3d"),
        "spring.idempotency",
        "[ttl]",
        "top level");
  }

  @Test
  void twoCandidateStoresRequireStoreProperty(CapturedOutput output) {
    assertThatThrownBy(() -> StoreEnvironment.H2.builder().with("idempotency.store=").start())
        .isInstanceOf(IdempotencyConfigurationException.class);

    assertThat(output)
        .contains("APPLICATION FAILED TO START", "[jdbc, redis]", "Set idempotency.store");
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL", "MYSQL", "MARIADB"})
  void missingTableErrorNamesTable(StoreEnvironment environment, CapturedOutput output) {
    TestApplication.Builder app =
        environment
            .builder()
            .with(
                "idempotency.jdbc.table-name=absent",
                "idempotency.jdbc.initialize-schema=embedded");

    assertThatThrownBy(app::start).hasMessageContaining("absent");
    assertThat(output).contains("APPLICATION FAILED TO START", "initialize-schema");
  }

  @Test
  void evictingRedisRequiresAllowEviction() {
    try (Server redis =
        Server.start(
            ServerKind.REDIS, "--maxmemory", "50mb", "--maxmemory-policy", "volatile-lru")) {
      TestApplication.Builder app =
          StoreEnvironment.REDIS.builder().with("spring.data.redis.port=" + redis.port());

      assertThatThrownBy(app::start).hasMessageContainingAll("maxmemory-policy", "allow-eviction");
      try (TestApplication allowed = app.with("idempotency.redis.allow-eviction=true").start()) {
        assertThat(allowed.getPayments().chargeWithoutTransaction("k", 1, () -> "ran"))
            .isEqualTo("ran");
      }
    }
  }

  @Test
  void logsEachGuaranteeWithoutPostProcessorWarning(CapturedOutput output) {
    StoreEnvironment.H2
        .builder()
        .with("idempotency.operations.[%s.refund].ttl= 3 D".formatted(Payments.class.getName()))
        .start()
        .close();

    assertThat(output)
        .contains("Payments.charge is transactional (exactly once)")
        .contains("Payments.sendMail is leased (one runner at a time, HOLD when uncertain)")
        .containsPattern("Payments.refund is .* ttl PT72H")
        .doesNotContain("not eligible");
  }

  @Test
  void twoBeansOfOneClassRequireScope() {
    assertStartupFails(
        runner
            .withPropertyValues("idempotency.store=memory")
            .withBean("eu", ValidService.class)
            .withBean("us", ValidService.class),
        "'eu' and 'us'",
        "scope");
  }

  @Test
  void rejectsConflictingProgrammaticOperationName() {
    Idempotency idempotency = StoreEnvironment.H2.getApp().getBean(Idempotency.class);
    idempotency.operation("taken", String.class);
    idempotency.operation("taken", String.class);

    assertThatThrownBy(() -> idempotency.operation("taken", Long.class))
        .hasMessageContaining("Two operations");
    assertThatThrownBy(() ->
            idempotency.operation(
                Payments.class.getName() + ".chargeWithoutTransaction", String.class))
        .hasMessageContaining("Two operations");
  }
}
