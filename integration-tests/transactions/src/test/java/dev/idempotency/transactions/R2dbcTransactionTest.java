package dev.idempotency.transactions;

import static dev.idempotency.transactions.TestApplications.DATABASE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.LeaseLostException;
import dev.idempotency.RequestInProgressException;
import dev.idempotency.test.servers.FaultProxy;
import dev.idempotency.transactions.TestApplications.Store;
import io.r2dbc.pool.ConnectionPool;
import io.r2dbc.pool.ConnectionPoolConfiguration;
import io.r2dbc.spi.ConnectionFactories;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Primary;
import org.springframework.dao.DataIntegrityViolationException;
import org.springframework.r2dbc.connection.R2dbcTransactionManager;
import org.springframework.r2dbc.core.DatabaseClient;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

class R2dbcTransactionTest extends ReactiveTransactionContract {

  @RegisterExtension
  static final TestApplications APPLICATIONS =
      new TestApplications(
          TestApplications.PrimaryPool.class,
          R2dbcConfiguration.class,
          MonoService.class,
          SuspendingService.class);

  @Override
  TestApplications getApplications() {
    return APPLICATIONS;
  }

  @Override
  Mono<String> insertEffect(Store store) {
    return executeSql(store, "INSERT INTO effect VALUES ('%s')".formatted(key))
        .then(Mono.fromSupplier(TestApplications::createKey));
  }

  @Override
  long countEffects(Store store) {
    return TestApplications.countEffects(key);
  }

  private static Mono<Void> executeSql(Store store, String sql) {
    return DatabaseClient.create(APPLICATIONS.getBean(store, ConnectionPool.class)).sql(sql).then();
  }

  @ParameterizedTest
  @MethodSource("getMethods")
  void failedCommitOfCallerReleasesKey(Store store, MethodType type) {
    Mono<Void> caller =
        post(store, type, insertEffect(store))
            .then(executeSql(store, TestApplications.VIOLATE_DEFERRED_CONSTRAINT))
            .as(createOperator(store)::transactional);

    assertThatThrownBy(() -> caller.block(TIMEOUT))
        .isInstanceOf(DataIntegrityViolationException.class);

    assertRetryLeavesOneEffect(store, type);
  }

  @ParameterizedTest
  @EnumSource(names = {"TRANSACTIONAL_MONO", "TRANSACTIONAL_SUSPENDING"})
  void failedOwnCommitReleasesKey(MethodType type) {
    Mono<String> work =
        executeSql(Store.REDIS, TestApplications.VIOLATE_DEFERRED_CONSTRAINT)
            .then(insertEffect(Store.REDIS));

    assertThatThrownBy(() -> post(Store.REDIS, type, work).block(TIMEOUT))
        .isInstanceOf(DataIntegrityViolationException.class);

    assertRetryLeavesOneEffect(Store.REDIS, type);
  }

  @Test
  void lostCommitReplyKeepsKeyClaimed() {
    Mono<String> call = getService(Store.REDIS).postWithoutWaiting(key, insertEffect(Store.REDIS));
    FaultProxy proxy = APPLICATIONS.getBean(Store.REDIS, FaultProxy.class);
    Mono<String> caller =
        call.doOnNext(_ -> proxy.dropNextReply("COMMIT"))
            .as(createOperator(Store.REDIS)::transactional);

    assertThatThrownBy(() -> caller.block(TIMEOUT)).hasMessageNotContaining("Timeout");

    assertThatThrownBy(() -> call.block(TIMEOUT)).isInstanceOf(RequestInProgressException.class);
    assertThat(countEffects(Store.REDIS)).isOne();
  }

  @Test
  void lostLeaseRollsBackBeforeCommit() {
    // The record is deleted, and the work outlasts the lease, so the next renewal fails.
    Mono<String> work =
        Mono.fromRunnable(() -> TestApplications.deleteRecord(key))
            .subscribeOn(Schedulers.boundedElastic())
            .then(Mono.delay(Duration.ofMillis(1_100)))
            .then(insertEffect(Store.JDBC));

    assertThatThrownBy(() -> getService(Store.JDBC).postWithShortLease(key, work).block(TIMEOUT))
        .isInstanceOf(LeaseLostException.class);

    assertThat(countEffects(Store.JDBC)).isZero();
  }

  @ParameterizedTest
  @EnumSource
  void rollbackToSavepointReleasesOnlyLaterKeys(Store store) {
    MonoService service = getService(store);
    Mono<String> earlierCall =
        service.postInTransaction(key, Mono.fromSupplier(TestApplications::createKey));
    Mono<String> nested =
        post(store, MethodType.MONO, insertEffect(store))
            .then(Mono.<String>error(new IllegalStateException()))
            .as(service::runInSavepoint)
            .onErrorComplete();

    String earlierResult =
        earlierCall.delayUntil(_ -> nested).as(service::runInTransaction).block(TIMEOUT);

    assertThat(earlierCall.block(TIMEOUT)).isEqualTo(earlierResult);
    assertThat(countEffects(store)).isZero();
    assertRetryLeavesOneEffect(store, MethodType.MONO);
  }

  static class R2dbcConfiguration {

    @Bean
    FaultProxy faultProxy() {
      return FaultProxy.start(DATABASE.port());
    }

    @Bean(destroyMethod = "dispose")
    ConnectionPool connectionPool(FaultProxy proxy) {
      String url =
          "r2dbc:postgresql://%s@%s:%d/%s"
              .formatted(DATABASE.getUsername(), proxy.host(), proxy.port(), DATABASE.name());
      return new ConnectionPool(
          ConnectionPoolConfiguration.builder(ConnectionFactories.get(url)).initialSize(1).build());
    }

    @Bean
    @Primary
    R2dbcTransactionManager transactionManager(ConnectionPool pool) {
      return new R2dbcTransactionManager(pool);
    }
  }
}
