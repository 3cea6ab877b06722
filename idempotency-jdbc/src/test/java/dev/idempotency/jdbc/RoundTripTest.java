package dev.idempotency.jdbc;

import static dev.idempotency.jdbc.JdbcTestData.LONG_DURATION;
import static dev.idempotency.jdbc.JdbcTestData.WON;
import static dev.idempotency.jdbc.JdbcTestData.assertFound;
import static dev.idempotency.jdbc.JdbcTestData.createClaim;
import static dev.idempotency.jdbc.JdbcTestData.createCompletion;
import static dev.idempotency.jdbc.JdbcTestData.createCompletions;
import static dev.idempotency.jdbc.JdbcTestData.createLeasedClaim;
import static dev.idempotency.jdbc.JdbcTestData.createTransactionalClaim;
import static dev.idempotency.jdbc.JdbcTestData.createUniqueId;
import static dev.idempotency.jdbc.JdbcTestData.createUniqueIds;
import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.test.servers.FaultProxy;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** The number of network round trips of each kind of call. */
@ParameterizedClass
@EnumSource(names = {"POSTGRESQL", "MYSQL", "MARIADB"})
class RoundTripTest {

  /** Exceeds pgjdbc's prepareThreshold, so that server-prepared statements are covered. */
  private static final int REPETITION_COUNT = 8;

  private final JdbcFixture fixture;
  private final FaultProxy proxy;
  private final HikariDataSource pool;
  private final JdbcStore store;

  RoundTripTest(Vendor vendor) {
    fixture = new JdbcFixture(vendor);
    proxy = fixture.createProxy();
    pool = fixture.createPool(fixture.getUrl(proxy));
    pool.setAutoCommit(false);
    store = fixture.createStore(pool);
    store.find(List.of(createUniqueId()));
    store.renew(List.of(createLeasedClaim(createUniqueId())));
  }

  @AfterEach
  void close() {
    fixture.close();
  }

  @Test
  void leasedCallTakesOneRoundTripForOneOrSeveralItems() {
    for (int i = 0; i < 2 * REPETITION_COUNT; i++) {
      List<RecordId> ids = createUniqueIds(i % 2 == 0 ? 1 : 5);
      List<Claim> claims = createLeasedClaim(ids);

      assertThat(assertRoundTrips(1, () -> store.claim(claims))).containsOnly(WON);
      assertThat(assertRoundTrips(1, () -> store.renew(claims))).containsOnly(Ack.DONE);
      assertThat(assertRoundTrips(1, () -> store.complete(createCompletions(claims))))
          .containsOnly(Ack.DONE);
      assertThat(assertRoundTrips(1, () -> store.find(ids))).allMatch(Optional::isPresent);
    }
  }

  @Test
  void replayTakesOneRoundTripWhileMostCallsAreReplays() {
    List<RecordId> ids = createUniqueIds(5);
    store.claim(createLeasedClaim(ids));
    assertRoundTrips(2, () -> store.claim(createLeasedClaim(ids)))
        .forEach(JdbcTestData::assertFound);

    IntStream.range(0, 12).forEach(_ -> store.claim(createLeasedClaim(ids)));
    assertRoundTrips(1, () -> store.claim(createLeasedClaim(ids)))
        .forEach(JdbcTestData::assertFound);

    IntStream.range(0, 3).forEach(_ -> store.claim(createLeasedClaim(createUniqueIds(1))));
    assertThat(assertRoundTrips(1, () -> store.claim(createLeasedClaim(createUniqueIds(1)))))
        .containsOnly(WON);
  }

  @Test
  void transactionalCallTakesOneRoundTripAndOneMoreForAResult() {
    OpenTransaction transaction = fixture.beginTransaction(store, pool);
    transaction.query("SELECT 1");
    for (int i = 0; i < REPETITION_COUNT; i++) {
      Claim claim = createClaim(createUniqueId(), RecordStatus.SPENT, null, LONG_DURATION);

      assertThat(assertRoundTrips(1, () -> transaction.claim(claim))).isEqualTo(WON);
      assertThat(
              assertRoundTrips(1, () -> transaction.complete(createCompletion(claim, "receipt"))))
          .isEqualTo(Ack.DONE);
      assertFound(
          assertRoundTrips(2, () -> transaction.claim(createTransactionalClaim(claim.id()))));
    }
  }

  @Test
  void transactionalBatchTakesOneRoundTrip() {
    OpenTransaction transaction = fixture.beginTransaction(store, pool);
    transaction.query("SELECT 1");

    for (int i = 0; i < REPETITION_COUNT; i++) {
      List<Claim> claims =
          createUniqueIds(5).stream().map(JdbcTestData::createTransactionalClaim).toList();
      assertThat(assertRoundTrips(1, () -> transaction.claim(claims))).containsOnly(WON);
    }
  }

  private <T> T assertRoundTrips(int expected, Supplier<T> call) {
    proxy.resetRoundTripCount();
    T result = call.get();
    assertThat(proxy.getRoundTripCount()).as("round trips").isEqualTo(expected);
    return result;
  }
}
