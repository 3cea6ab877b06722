package dev.idempotency.transactions;

import static dev.idempotency.transactions.TestApplications.DATABASE;
import static dev.idempotency.transactions.TestApplications.countEffects;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.baomidou.dynamic.datasource.annotation.DSTransactional;
import com.baomidou.dynamic.datasource.tx.DsPropagation;
import com.baomidou.dynamic.datasource.tx.LocalTxUtil;
import com.baomidou.dynamic.datasource.tx.TransactionContext;
import com.zaxxer.hikari.HikariDataSource;
import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.Idempotent;
import dev.idempotency.LeaseLostException;
import dev.idempotency.Mode;
import dev.idempotency.NotHashed;
import dev.idempotency.RequestInProgressException;
import dev.idempotency.ResultUnavailableException;
import dev.idempotency.spring.internal.transaction.SpringTransactionProvider;
import dev.idempotency.spring.internal.transaction.TransactionTracker;
import dev.idempotency.transactions.TestApplications.Store;
import java.util.List;
import java.util.concurrent.Callable;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.transaction.annotation.Transactional;

class DynamicDataSourceTest {

  @RegisterExtension
  static final TestApplications APPLICATIONS =
      new TestApplications(
          builder ->
              builder.properties(
                  "spring.datasource.dynamic.enabled=true",
                  "spring.datasource.dynamic.datasource.master.url=" + DATABASE.getJdbcUrl(),
                  "spring.datasource.dynamic.datasource.master.username=" + DATABASE.getUsername(),
                  "spring.datasource.dynamic.hikari.min-idle=1",
                  "idempotency.jdbc.lease-data-source=leasePool"),
          LeasePool.class,
          DynamicService.class);

  private final String key = TestApplications.createKey();

  private static DynamicService getService(Store store) {
    return APPLICATIONS.getBean(store, DynamicService.class);
  }

  private String insertEffect(Store store) {
    return TestApplications.insertEffect(APPLICATIONS.getBean(store, DataSource.class), key);
  }

  private String post(Store store) throws Exception {
    return getService(store).post(key, () -> insertEffect(store));
  }

  private static void runAndRollBack(Store store, Callable<String> work) {
    assertThatThrownBy(() ->
            getService(store)
                .runInTransaction(() -> {
                  work.call();
                  throw new IllegalStateException("caller");
                }))
        .hasMessage("caller");
  }

  @ParameterizedTest
  @EnumSource
  void rollbackOfCallerReleasesKey(Store store) throws Exception {
    runAndRollBack(store, () -> post(store));
    assertThat(countEffects(key)).isZero();

    String result =
        getService(store)
            .runInTransaction(() -> {
              assertThat(post(store)).isEqualTo(post(store));
              return post(store);
            });

    assertThat(post(store)).isEqualTo(result);
    assertThat(countEffects(key)).isOne();
  }

  @ParameterizedTest
  @EnumSource
  void springTransactionInsideFollowsRollbackOfCaller(Store store) throws Exception {
    Callable<String> call =
        () -> getService(store).postInSpringTransaction(key, () -> insertEffect(store));

    runAndRollBack(store, call);
    assertThat(countEffects(key)).isZero();

    assertThat(getService(store).runInTransaction(call)).isEqualTo(call.call());
    assertThat(countEffects(key)).isOne();
  }

  @ParameterizedTest
  @EnumSource
  void requiresNewSurvivesRollbackOfCaller(Store store) throws Exception {
    DynamicService service = getService(store);
    runAndRollBack(
        store,
        () -> {
          service.post(key + "/outer", () -> "rolled back");
          return service.runInNewTransaction(() -> post(store));
        });

    post(store);

    assertThat(countEffects(key)).isOne();
    assertThat(service.post(key + "/outer", () -> "second")).isEqualTo("second");
  }

  @ParameterizedTest
  @EnumSource
  void rollbackToSavepointReleasesOnlyLaterKeys(Store store) throws Exception {
    DynamicService service = getService(store);
    service.runInTransaction(() -> {
      service.postInTransaction(key + "/earlier", () -> "first");
      APPLICATIONS.getBean(store, JdbcTemplate.class).execute("SELECT 1");
      return catchThrowable(() ->
              service.runInSavepoint(() -> {
                throw new IllegalStateException(post(store));
              }))
          .getMessage();
    });
    assertThat(countEffects(key)).isZero();

    post(store);

    assertThat(countEffects(key)).isOne();
    assertThat(service.postInTransaction(key + "/earlier", () -> "second")).isEqualTo("first");
  }

  @ParameterizedTest
  @EnumSource
  void ownRollbackRulesDecideWhetherKeyIsReleased(Store store) {
    DynamicService service = getService(store);
    for (Exception failure :
        new Exception[] {new Exception("rolls back"), new ArithmeticException("commits")}) {
      assertThatThrownBy(() ->
              service.postInTransaction(
                  key,
                  () -> {
                    insertEffect(store);
                    throw failure;
                  }))
          .isSameAs(failure);
    }

    assertThatThrownBy(() -> service.postInTransaction(key, () -> insertEffect(store)))
        .isInstanceOf(ResultUnavailableException.class);
    assertThat(countEffects(key)).isOne();
  }

  @ParameterizedTest
  @EnumSource
  void failedCommitIsNotReplayed(Store store) {
    DynamicService service = getService(store);
    JdbcTemplate jdbc = APPLICATIONS.getBean(store, JdbcTemplate.class);

    assertThatThrownBy(() ->
            service.postInTransaction(
                key, () -> "rows: " + jdbc.update(TestApplications.VIOLATE_DEFERRED_CONSTRAINT)))
        .hasStackTraceContaining("deferred_unique");

    // Another route may have committed, so the key stays claimed until the lease expires.
    assertThatThrownBy(() -> service.postInTransaction(key, () -> "second"))
        .isInstanceOf(RequestInProgressException.class);
    assertThat(TransactionContext.getSynchronizations()).isEmpty();
  }

  @Test
  void lostLeaseRollsBackWhateverTheRollbackRules() {
    Callable<String> work =
        () -> {
          TestApplications.deleteRecord(key);
          Thread.sleep(1_100); // Longer than the lease.
          return insertEffect(Store.JDBC);
        };

    assertThatThrownBy(() -> getService(Store.JDBC).postWithShortLease(key, work))
        .isInstanceOf(LeaseLostException.class);

    assertThat(countEffects(key)).isZero();
    assertThat(TransactionContext.getXID()).isNull();
  }

  @Test
  void transactionAbortedByPostgreSqlReleasesKey() throws Exception {
    DynamicService service = getService(Store.REDIS);
    JdbcTemplate jdbc = APPLICATIONS.getBean(Store.REDIS, JdbcTemplate.class);
    Callable<String> abortingWork =
        () -> insertEffect(Store.REDIS) + catchThrowable(() -> jdbc.execute("SELECT 1 / 0"));

    assertThatThrownBy(() -> service.postInTransaction(key, abortingWork))
        .hasMessageContaining("would commit nothing");
    service.postInTransaction(key, () -> insertEffect(Store.REDIS));

    assertThat(countEffects(key)).isOne();
  }

  /** This is how a listener's nack rolls back. */
  @Test
  void rollbackOnlyTransactionReturnsNormally() throws Exception {
    var context = APPLICATIONS.getContext(Store.REDIS);
    var transactions =
        new SpringTransactionProvider(context.getBean(TransactionTracker.class), context, null);

    String result =
        getService(Store.REDIS)
            .runInTransaction(() -> {
              post(Store.REDIS);
              transactions.setAllRollbackOnly();
              return "rejected";
            });

    assertThat(result).isEqualTo("rejected");
    assertThat(countEffects(key)).isZero();
    post(Store.REDIS);
    assertThat(countEffects(key)).isOne();
  }

  @Test
  void manuallyStartedTransactionIsRejected() throws Exception {
    DynamicService service = getService(Store.REDIS);
    String xid = LocalTxUtil.startTransaction();
    try {
      assertThatThrownBy(() -> service.post(key, () -> "first"))
          .isInstanceOf(IdempotencyConfigurationException.class)
          .hasMessageContaining("@DSTransactional");
    } finally {
      LocalTxUtil.rollback(xid);
    }
  }

  @Test
  void undeclaredMethodInTransactionsOfTwoResourcesIsRefused() {
    DynamicService service = getService(Store.REDIS);
    Callable<String> call = () -> post(Store.REDIS);

    for (Callable<String> nesting :
        List.<Callable<String>>of(
            () -> service.runInTransaction(() -> service.runInOtherTransaction(call)),
            () -> service.runInOtherTransaction(() -> service.runInTransaction(call)))) {
      assertThatThrownBy(nesting::call)
          .isInstanceOf(IdempotencyConfigurationException.class)
          .hasMessageContaining("'@DSTransactional' and 'otherManager'");
    }
    assertThat(countEffects(key)).isZero();
  }

  @Test
  void springTransactionOnDynamicDataSourceIsNoSecondResource() throws Exception {
    DynamicService service = getService(Store.REDIS);
    Callable<String> call = () -> post(Store.REDIS);

    assertThat(service.runInTransaction(() -> service.runInSpringTransaction(call)))
        .isEqualTo(service.runInSpringTransaction(() -> service.runInTransaction(call)));
    assertThat(countEffects(key)).isOne();
  }

  @Test
  void declaredTransactionCountsWithinThatOfAnotherResource() throws Exception {
    DynamicService service = getService(Store.REDIS);
    Callable<String> call = () -> service.postInTransaction(key, () -> insertEffect(Store.REDIS));

    assertThatThrownBy(() ->
            service.runInOtherTransaction(() -> {
              call.call();
              throw new IllegalStateException("caller");
            }))
        .hasMessage("caller");
    call.call();

    assertThat(countEffects(key)).isOne();
  }

  static class LeasePool {

    @Bean(defaultCandidate = false)
    JdbcTransactionManager otherManager(@Qualifier("leasePool") DataSource pool) {
      return new JdbcTransactionManager(pool);
    }

    /** Not a default candidate, so that the starter of dynamic-datasource defines its own. */
    @Bean(defaultCandidate = false)
    HikariDataSource leasePool() {
      return TestApplications.createPool();
    }
  }

  static class DynamicService {

    @Idempotent(key = "#key", scope = "'all'", mode = Mode.LEASED)
    public String post(String key, @NotHashed Callable<String> work) throws Exception {
      return work.call();
    }

    @Idempotent(key = "#key", scope = "'all'", mode = Mode.LEASED, maxWait = "0s")
    @DSTransactional(noRollbackFor = ArithmeticException.class)
    public String postInTransaction(String key, @NotHashed Callable<String> work) throws Exception {
      return work.call();
    }

    @Idempotent(key = "#key", scope = "'all'", mode = Mode.LEASED, lease = "1s")
    @DSTransactional(rollbackFor = ArithmeticException.class)
    public String postWithShortLease(String key, @NotHashed Callable<String> work)
        throws Exception {
      return work.call();
    }

    @Idempotent(key = "#key", scope = "'all'")
    @Transactional
    public String postInSpringTransaction(String key, @NotHashed Callable<String> work)
        throws Exception {
      return work.call();
    }

    @Transactional
    public String runInSpringTransaction(Callable<String> work) throws Exception {
      return work.call();
    }

    @Transactional("otherManager")
    public String runInOtherTransaction(Callable<String> work) throws Exception {
      return work.call();
    }

    @DSTransactional
    public String runInTransaction(Callable<String> work) throws Exception {
      return work.call();
    }

    @DSTransactional(propagation = DsPropagation.REQUIRES_NEW)
    public String runInNewTransaction(Callable<String> work) throws Exception {
      return work.call();
    }

    @DSTransactional(propagation = DsPropagation.NESTED)
    public String runInSavepoint(Callable<String> work) throws Exception {
      return work.call();
    }
  }
}
