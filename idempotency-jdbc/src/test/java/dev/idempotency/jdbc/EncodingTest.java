package dev.idempotency.jdbc;

import static dev.idempotency.jdbc.JdbcTestData.SHORT_DURATION;
import static dev.idempotency.jdbc.JdbcTestData.WON;
import static dev.idempotency.jdbc.JdbcTestData.assertFound;
import static dev.idempotency.jdbc.JdbcTestData.createClaim;
import static dev.idempotency.jdbc.JdbcTestData.createId;
import static dev.idempotency.jdbc.JdbcTestData.createLeasedClaim;
import static dev.idempotency.jdbc.JdbcTestData.createTransactionalClaim;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.test.servers.Database;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.util.List;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Keys with characters that the encoding of the database, table or connection lacks. */
class EncodingTest {

  private static final String LONG_KEY = "单".repeat(255);
  private static final List<RecordId> IDS =
      List.of(
          createId("订单-1"),
          createId("\\u8ba2\\u5355-1"),
          createId("é\\u00e9😀"),
          new RecordId("orders.place", "租户", "\\u0041"));

  @Test
  void latin1DatabaseAcceptsAndListsAnyKey() {
    Server server = Server.getShared(ServerKind.POSTGRESQL);
    String name = "latin1_" + System.nanoTime();
    try (JdbcFixture admin = new JdbcFixture(Vendor.POSTGRESQL)) {
      admin
          .createJdbcTemplate()
          .execute("CREATE DATABASE " + name + " ENCODING 'LATIN1' TEMPLATE template0");
    }
    try (JdbcFixture fixture =
        new JdbcFixture(new Database(server.kind(), server.host(), server.port(), name))) {
      JdbcStore store = assertKeysWork(fixture, fixture.createPool());

      store.claim(List.of(createHeldClaim(createId(LONG_KEY))));
      await().until(() -> store.list("orders.place", true, 9).contains(createId(LONG_KEY)));
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MARIADB"})
  void latin1TableRejectsOnlyHeldKeyThatCannotBeListed(Vendor vendor) {
    try (JdbcFixture fixture = new JdbcFixture(vendor)) {
      fixture.createStore(fixture.createUnpooledDataSource());
      fixture
          .createJdbcTemplate()
          .execute("ALTER TABLE idempotency_record CONVERT TO CHARACTER SET latin1");
      JdbcStore store = assertKeysWork(fixture, fixture.createPool());

      assertThat(store.claim(List.of(createHeldClaim(createId(LONG_KEY)))).getFirst())
          .isInstanceOfSatisfying(
              ClaimResult.Rejected.class, rejected -> assertThat(rejected.invalidKey()).isTrue());
      assertThat(store.claim(List.of(createLeasedClaim(createId(LONG_KEY))))).containsOnly(WON);
    }
  }

  @Test
  void latin1ConnectionAcceptsAndListsAnyKey() {
    try (JdbcFixture fixture = new JdbcFixture(Vendor.MYSQL)) {
      assertKeysWork(fixture, fixture.createPool(fixture.getUrl() + "&characterEncoding=latin1"));
    }
  }

  private static JdbcStore assertKeysWork(JdbcFixture fixture, DataSource dataSource) {
    JdbcStore store = fixture.createStore(dataSource);
    OpenTransaction transaction = fixture.beginTransaction(store, dataSource);
    assertThat(transaction.claim(createTransactionalClaim(createId("事务")))).isEqualTo(WON);
    transaction.commit();

    assertThat(store.claim(IDS.stream().map(EncodingTest::createHeldClaim).toList()))
        .containsOnly(WON);
    assertFound(store.claim(List.of(createLeasedClaim(createId("事务")))).getFirst());
    await()
        .untilAsserted(() ->
            assertThat(store.list("orders.place", true, 9))
                .containsExactlyInAnyOrderElementsOf(IDS));
    return store;
  }

  private static Claim createHeldClaim(RecordId id) {
    return createClaim(id, RecordStatus.HELD, SHORT_DURATION, null);
  }
}
