package dev.idempotency.scenarios;

import static dev.idempotency.scenarios.BlockingCallable.FAIL_IF_CALLED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoDatabase;
import dev.idempotency.DuplicateRequestException;
import dev.idempotency.RejectDuplicateSubmit;
import dev.idempotency.RequestInProgressException;
import dev.idempotency.ResultUnavailableException;
import dev.idempotency.TenantResolver;
import dev.idempotency.UnstorableResultException;
import dev.idempotency.engine.Engine;
import dev.idempotency.jdbc.JdbcStore;
import dev.idempotency.mongodb.MongoStore;
import dev.idempotency.spring.IdempotencyAutoConfiguration;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.aop.AopAutoConfiguration;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.data.mongodb.MongoDatabaseFactory;
import org.springframework.data.mongodb.MongoTransactionManager;
import org.springframework.data.mongodb.core.MongoTemplate;
import org.springframework.data.mongodb.core.SimpleMongoClientDatabaseFactory;
import org.springframework.transaction.annotation.EnableTransactionManagement;

/** Tests what is specific to the MongoDB store: its selection, tenants, owner and conflicts. */
class MongoConfigurationTest {

  private static final ThreadLocal<String> TENANT = new ThreadLocal<>();

  private final String key = TestApplication.createKey();
  private final MongoClient client = StoreEnvironment.MONGODB.getApp().getBean(MongoClient.class);
  private final MongoDatabaseFactory plainFactory =
      new SimpleMongoClientDatabaseFactory(client, key);
  private final MongoDatabaseFactory routingFactory =
      new SimpleMongoClientDatabaseFactory(client, key) {
        @Override
        public MongoDatabase getMongoDatabase() {
          return getMongoDatabase(TENANT.get() == null ? key : key + TENANT.get());
        }
      };

  @EnableTransactionManagement
  static class Transactions {}

  static class Forms {
    @RejectDuplicateSubmit(ttl = "1m")
    public void submit(String text) {}
  }

  private static ApplicationContextRunner createRunner(MongoDatabaseFactory factory) {
    return new ApplicationContextRunner()
        .withConfiguration(
            AutoConfigurations.of(AopAutoConfiguration.class, IdempotencyAutoConfiguration.class))
        .withPropertyValues("idempotency.store-timeout=20s")
        .withBean(MongoDatabaseFactory.class, () -> factory)
        .withBean(MongoTemplate.class, () -> new MongoTemplate(factory))
        .withBean(MongoTransactionManager.class, () -> new MongoTransactionManager(factory))
        .withUserConfiguration(Transactions.class, Payments.class);
  }

  private static Iterable<?> getStores(ConfigurableApplicationContext context) {
    return context.getBean(Engine.class).getRegistry().getStores();
  }

  @Test
  void isDefaultStoreOnlyWithoutAnother() {
    DataSource dataSource = StoreEnvironment.H2.getApp().getBean(DataSource.class);

    createRunner(plainFactory)
        .withBean(
            DataSource.class, () -> dataSource, definition -> definition.setDestroyMethodName(""))
        .run(context -> assertThat(getStores(context)).hasOnlyElementsOfType(JdbcStore.class));
    assertThat(plainFactory.getMongoDatabase().listCollectionNames()).isEmpty();

    createRunner(plainFactory)
        .withUserConfiguration(Forms.class)
        .run(context ->
            assertThat(getStores(context)).singleElement().isInstanceOf(MongoStore.class));
  }

  @Test
  @ExtendWith(OutputCaptureExtension.class)
  void logNamesGuaranteeAndDurability(CapturedOutput output) {
    createRunner(plainFactory).run(context -> assertThat(context).hasNotFailed());

    assertThat(output)
        .contains("Payments.charge is transactional (exactly once); MongoStore, durable")
        .contains("Payments.chargeWithoutTransaction is leased");
  }

  @Test
  void collectionOfAnotherApplicationIsRefusedUnlessNamed() {
    ApplicationContextRunner billing =
        createRunner(plainFactory).withPropertyValues("spring.application.name=billing");
    createRunner(plainFactory)
        .withPropertyValues("spring.application.name=orders")
        .run(context -> context.getBean(Payments.class).charge(key, 1, () -> "orders"));

    billing.run(context ->
        assertThat(context)
            .getFailure()
            .hasStackTraceContaining("belong to the application 'orders'"));
    billing
        .withPropertyValues("idempotency.mongodb.collection-name=idempotency_record")
        .run(context ->
            assertThat(context.getBean(Payments.class).charge(key, 1, FAIL_IF_CALLED))
                .isEqualTo("orders"));
    billing
        .withPropertyValues("idempotency.mongodb.collection-name=billing_record")
        .run(context ->
            assertThat(context.getBean(Payments.class).charge(key, 1, () -> "billing"))
                .isEqualTo("billing"));
  }

  @Test
  void submitGuardKeepsItsRecordsInCollection() {
    ApplicationContextRunner runner = createRunner(plainFactory).withUserConfiguration(Forms.class);
    runner.run(context -> context.getBean(Forms.class).submit(key));

    runner.run(context ->
        assertThatExceptionOfType(DuplicateRequestException.class)
            .isThrownBy(() -> context.getBean(Forms.class).submit(key)));
  }

  @Test
  void routingFactoryNeedsTenantResolverOrDeclaration() {
    createRunner(routingFactory)
        .run(context ->
            assertThat(context).getFailure().hasStackTraceContaining("may route by tenant"));
    createRunner(plainFactory)
        .withPropertyValues("idempotency.mongodb.routing=true")
        .run(context ->
            assertThat(context).getFailure().hasStackTraceContaining("Define a TenantResolver"));
    createRunner(routingFactory)
        .withPropertyValues("idempotency.mongodb.routing=false")
        .run(context -> assertThat(context).hasNotFailed());
  }

  @Test
  void tenantsWithOneKeyEachHaveOneEffectInTheirDatabase() {
    createRunner(routingFactory)
        .withBean(TenantResolver.class, () -> TENANT::get)
        .run(context -> {
          TestApplication app = new TestApplication(context);
          for (String tenant : new String[] {"a", "b"}) {
            TENANT.set(tenant);
            try {
              String receipt = app.getPayments().charge(key, 1, app.insertEffect(key));
              assertThat(app.getPayments().charge(key, 1, FAIL_IF_CALLED)).isEqualTo(receipt);
              assertThat(app.countEffects(key)).isOne();
            } finally {
              TENANT.remove();
            }
          }
        });
  }

  @Test
  void resultAboveDocumentSizeRollsBackOrMarksRecordSpent() {
    String oversized = "x".repeat(16 << 20);
    createRunner(plainFactory)
        .withPropertyValues("idempotency.limits.max-result-size=32MB")
        .run(context -> {
          TestApplication app = new TestApplication(context);
          Payments payments = app.getPayments();
          Callable<String> work = () -> app.insertEffect(key).call() + oversized;

          assertThatExceptionOfType(UnstorableResultException.class)
              .isThrownBy(() -> payments.charge(key, 1, work));
          assertThat(app.countEffects(key)).isZero();

          assertThat(payments.chargeWithoutTransaction(key, 1, work).length())
              .isGreaterThan(oversized.length());
          assertThatExceptionOfType(ResultUnavailableException.class)
              .isThrownBy(() -> payments.chargeWithoutTransaction(key, 1, FAIL_IF_CALLED));
        });
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void duplicateWaitsAfterWriteConflict(boolean firstCommits) throws Exception {
    TestApplication first = StoreEnvironment.MONGODB.getApp();
    TestApplication second = StoreEnvironment.MONGODB.getSecondApp();
    BlockingCallable running =
        BlockingCallable.startBlocked(
            body ->
                first.executeInTransaction(status -> {
                  String receipt = first.getPayments().charge(key, 1, body);
                  if (!firstCommits) {
                    status.setRollbackOnly();
                  }
                  return receipt;
                }),
            first.insertEffect(key));

    Future<String> duplicate =
        ConcurrentCalls.submitAndAssertBlocked(
            () -> second.getPayments().charge(key, 1, second.insertEffect(key)));

    assertThat(running.releaseAndGetResult().equals(ConcurrentCalls.getResult(duplicate)))
        .isEqualTo(firstCommits);
    assertThat(first.countEffects(key)).isOne();
  }

  @Test
  void writeConflictRollsBackTransactionOfCaller() throws Exception {
    TestApplication first = StoreEnvironment.MONGODB.getApp();
    TestApplication second = StoreEnvironment.MONGODB.getSecondApp();
    BlockingCallable running =
        BlockingCallable.startBlocked(
            body -> first.getPayments().charge(key, 1, body), () -> "first");

    assertThatExceptionOfType(RequestInProgressException.class)
        .isThrownBy(() ->
            second.executeInTransaction(_ -> {
              Payments.callUnchecked(second.insertEffect(key));
              return second.getPayments().charge(key, 1, FAIL_IF_CALLED);
            }));

    assertThat(running.releaseAndGetResult()).isEqualTo("first");
    assertThat(first.countEffects(key)).isZero();
  }
}
