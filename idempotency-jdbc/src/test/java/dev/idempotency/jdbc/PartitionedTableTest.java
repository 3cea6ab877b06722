package dev.idempotency.jdbc;

import static dev.idempotency.jdbc.JdbcTestData.WON;
import static dev.idempotency.jdbc.JdbcTestData.createCompletions;
import static dev.idempotency.jdbc.JdbcTestData.createTransactionalClaim;
import static dev.idempotency.jdbc.JdbcTestData.findRecord;
import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class PartitionedTableTest {

  @Test
  void transactionCompletesClaimsInEveryPartition() {
    try (JdbcFixture fixture = new JdbcFixture(Vendor.POSTGRESQL)) {
      HikariDataSource pool = fixture.createPool();
      fixture.createStore(pool, builder -> builder.tableName("unpartitioned"));
      fixture
          .createJdbcTemplate()
          .execute(
              """
              CREATE TABLE idempotency_record (LIKE unpartitioned INCLUDING ALL)
                PARTITION BY HASH (id);
              CREATE TABLE partition_0 PARTITION OF idempotency_record
                FOR VALUES WITH (MODULUS 2, REMAINDER 0);
              CREATE TABLE partition_1 PARTITION OF idempotency_record
                FOR VALUES WITH (MODULUS 2, REMAINDER 1)
              """);
      JdbcStore store = fixture.createStore(pool);
      List<Claim> claims =
          createTransactionalClaim(
              IntStream.range(0, 16)
                  .mapToObj(index -> JdbcTestData.createId("key" + index))
                  .toList());
      OpenTransaction transaction = fixture.beginTransaction(store, pool);

      assertThat(transaction.claim(claims)).containsOnly(WON);
      assertThat(transaction.query("SELECT COUNT(DISTINCT tableoid) FROM idempotency_record"))
          .isEqualTo("2");
      assertThat(transaction.complete(createCompletions(claims))).containsOnly(Ack.DONE);
      transaction.commit();

      for (Claim claim : claims) {
        assertThat(findRecord(store, claim.id()).orElseThrow().outcome())
            .asString()
            .isEqualTo(claim.id().key());
      }
    }
  }
}
