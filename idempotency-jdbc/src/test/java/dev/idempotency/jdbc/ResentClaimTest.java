package dev.idempotency.jdbc;

import static dev.idempotency.jdbc.JdbcTestData.createLeasedClaim;
import static dev.idempotency.jdbc.JdbcTestData.createUniqueIds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.idempotency.spi.ClaimResult;
import dev.idempotency.test.servers.FaultProxy;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.springframework.dao.TransientDataAccessException;
import org.springframework.jdbc.core.JdbcTemplate;

class ResentClaimTest {

  @Test
  void claimBlockedByItsOwnFirstInsertIsReportedAsFailed() throws Exception {
    try (JdbcFixture fixture = new JdbcFixture(Vendor.POSTGRESQL)) {
      FaultProxy proxy = fixture.createProxy();
      JdbcStore store = fixture.createStore(fixture.createPool(fixture.getUrl(proxy)));
      JdbcTemplate jdbc = fixture.createJdbcTemplate();
      jdbc.execute(
          """
          CREATE FUNCTION delay() RETURNS trigger LANGUAGE plpgsql
          AS 'BEGIN PERFORM pg_sleep(30); RETURN NEW; END';
          CREATE TRIGGER delay AFTER INSERT ON idempotency_record
          FOR EACH ROW EXECUTE FUNCTION delay()
          """);
      String fromSleepingSessions =
          " FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()";
      Future<List<ClaimResult>> results =
          fixture.createExecutor().submit(() -> store.claim(createLeasedClaim(createUniqueIds(1))));
      await().until(() -> !jdbc.queryForList("SELECT pid" + fromSleepingSessions).isEmpty());

      proxy.closeConnections();

      assertThat(results.get(20, TimeUnit.SECONDS))
          .singleElement()
          .isInstanceOfSatisfying(
              ClaimResult.Failed.class,
              failed ->
                  assertThat(failed.cause()).isInstanceOf(TransientDataAccessException.class));
      jdbc.execute("SELECT pg_cancel_backend(pid)" + fromSleepingSessions);
    }
  }
}
