package dev.idempotency.jdbc;

import static dev.idempotency.jdbc.JdbcTestData.WON;
import static dev.idempotency.jdbc.JdbcTestData.createCompletion;
import static dev.idempotency.jdbc.JdbcTestData.createCompletions;
import static dev.idempotency.jdbc.JdbcTestData.createLeasedClaim;
import static dev.idempotency.jdbc.JdbcTestData.createTransactionalClaim;
import static dev.idempotency.jdbc.JdbcTestData.createUniqueId;
import static dev.idempotency.jdbc.JdbcTestData.createUniqueIds;
import static dev.idempotency.jdbc.JdbcTestData.findRecord;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.zaxxer.hikari.HikariDataSource;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.test.servers.FaultProxy;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.dao.DataAccessException;

@ParameterizedClass
@EnumSource(names = {"POSTGRESQL", "MYSQL", "MARIADB"})
class ConnectionFaultTest {

  private static final Duration TIMEOUT = Duration.ofSeconds(1);

  /** Allows for a loaded machine, and is shorter than the drivers' default timeouts. */
  private static final Duration MAX_FAILURE_DELAY = Duration.ofSeconds(8);

  private final JdbcFixture fixture;
  private final FaultProxy proxy;
  private final HikariDataSource pool;

  ConnectionFaultTest(Vendor vendor) {
    fixture = new JdbcFixture(vendor);
    proxy = fixture.createProxy();
    pool = fixture.createPool(fixture.getUrl(proxy));
  }

  @AfterEach
  void close() {
    proxy.resumeTraffic();
    fixture.close();
  }

  @Test
  void callIsRetriedAfterLostReplyOrClosedConnection() {
    JdbcStore store = fixture.createStore(pool);
    store.find(List.of(createUniqueId()));
    List<Claim> claims = createLeasedClaim(createUniqueIds(3));

    proxy.dropNextReply("INSERT");
    assertThat(store.claim(claims)).containsOnly(WON);
    assertThat(proxy.isFaultPending()).isFalse();

    proxy.dropNextReply("UPDATE");
    assertThat(store.complete(createCompletions(claims))).containsOnly(Ack.DONE);
    assertThat(proxy.isFaultPending()).isFalse();

    proxy.closeConnections();
    assertThat(findRecord(store, claims.getFirst().id()).orElseThrow().status())
        .isEqualTo(RecordStatus.COMPLETED);
  }

  @Test
  void everyCallTimesOutOnUnresponsiveServerAndRecovers() {
    JdbcStore store = fixture.createStore(pool, builder -> builder.timeout(TIMEOUT));
    Claim claim = createLeasedClaim(createUniqueId());
    await().ignoreExceptions().until(() -> store.claim(List.of(claim)).contains(WON));
    OpenTransaction transaction = fixture.beginTransaction(store, pool);

    proxy.bufferTraffic();
    assertAllTimeOut(
        () -> store.claim(createLeasedClaim(createUniqueIds(1))),
        () -> store.complete(createCompletions(List.of(claim))),
        () -> store.renew(List.of(claim)),
        () -> store.find(createUniqueIds(2)),
        () -> transaction.claim(createTransactionalClaim(createUniqueId())));
    proxy.resumeTraffic();

    await()
        .ignoreExceptions()
        .until(() -> store.claim(createLeasedClaim(createUniqueIds(1))).contains(WON));
  }

  @Test
  void outcomeLargerThanSocketBuffersTimesOut() {
    JdbcStore store = fixture.createStore(pool, builder -> builder.timeout(TIMEOUT));
    Claim leased = createLeasedClaim(createUniqueId());
    Claim joined = createTransactionalClaim(createUniqueId());
    await().ignoreExceptions().until(() -> store.claim(List.of(leased)).contains(WON));
    OpenTransaction transaction = fixture.beginTransaction(store, pool);
    transaction.claim(joined);
    byte[] outcome = new byte[7 << 20];

    proxy.bufferTraffic();
    assertAllTimeOut(
        () -> store.complete(List.of(createCompletion(leased, RecordStatus.COMPLETED, outcome))),
        () -> transaction.complete(createCompletion(joined, RecordStatus.COMPLETED, outcome)));
  }

  @Test
  void interruptedThreadStillRecordsItsOutcome() {
    JdbcStore store = fixture.createStore(pool);
    List<Claim> claims = createLeasedClaim(createUniqueIds(1));
    store.claim(claims);

    Thread.currentThread().interrupt();
    List<Ack> acks = store.complete(createCompletions(claims));

    assertThat(Thread.interrupted()).isTrue();
    assertThat(acks).containsOnly(Ack.DONE);
  }

  private void assertAllTimeOut(Runnable... calls) {
    ExecutorService executor = fixture.createExecutor();
    List<Future<?>> running = Stream.of(calls).<Future<?>>map(executor::submit).toList();
    for (int index = 0; index < calls.length; index++) {
      assertThat(running.get(index))
          .as("call %d", index)
          .failsWithin(MAX_FAILURE_DELAY)
          .withThrowableOfType(ExecutionException.class)
          .withCauseInstanceOf(DataAccessException.class);
    }
  }
}
