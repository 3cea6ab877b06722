package dev.idempotency.jdbc;

import static dev.idempotency.jdbc.JdbcTestData.LONG_DURATION;
import static dev.idempotency.jdbc.JdbcTestData.assertFound;
import static dev.idempotency.jdbc.JdbcTestData.createId;
import static dev.idempotency.jdbc.JdbcTestData.findRecord;
import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoredRecord;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.core.io.ClassPathResource;
import org.springframework.jdbc.datasource.init.ResourceDatabasePopulator;

/**
 * A table and its rows as version 0.1 writes them. Applications have such rows, so the files in
 * {@code frozen/} never change: a new format gets new files beside them.
 */
@ParameterizedClass
@EnumSource(Vendor.class)
class StoredTableFormatTest {

  private static final byte[] HASH =
      HexFormat.of().parseHex("000102030405060708090a0b0c0d0e0ff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff");
  private static final Instant CREATED = Instant.parse("2026-03-29T01:30:15.123456Z");
  private static final String TRACE = "0af7651916cd43dd8448eb211c80319c";
  private static final RecordId COMPLETED = new RecordId("orders.place", "tenant:7", "Zoë's 😀 ");

  private final JdbcFixture fixture;
  private final JdbcStore store;

  StoredTableFormatTest(Vendor vendor) {
    fixture = new JdbcFixture(vendor);
    new ResourceDatabasePopulator(
            false,
            false,
            "UTF-8",
            new ClassPathResource("frozen/0.1/" + vendor.getScriptName() + ".sql"))
        .execute(fixture.createUnpooledDataSource());
    store =
        fixture.createStore(
            fixture.createUnpooledDataSource(), builder -> builder.createTable(false));
  }

  @AfterEach
  void close() {
    fixture.close();
  }

  @Test
  void everyColumnOfEveryRowIsRead() {
    assertStoredRecord(
        COMPLETED, RecordStatus.COMPLETED, Long.MIN_VALUE, 1, false, TRACE, "0100ff275c80");
    assertStoredRecord(
        createId("failed"), RecordStatus.FAILED, Long.MAX_VALUE, 2, false, null, "017b7d");
    assertStoredRecord(createId("spent"), RecordStatus.SPENT, 3, 1, false, null, "");
    assertStoredRecord(createId("released"), RecordStatus.RELEASED, 4, 3, false, TRACE, "");
    assertStoredRecord(createId("running"), RecordStatus.RUNNING, 5, 1, true, null, "");
    assertStoredRecord(createId("lapsed"), RecordStatus.RUNNING, 6, 1, false, null, "");
    assertStoredRecord(createId("held"), RecordStatus.HELD, 7, 1, false, null, "");
    assertThat(findRecord(store, createId("expired"))).isEmpty();
    assertThat(fixture.queryKeys()).hasSize(8).contains(COMPLETED.key());
  }

  @Test
  void storedRowsAreReplayedTakenOverAndPurged() {
    assertThat(assertFound(claimAgain(COMPLETED)).outcome())
        .asHexString()
        .isEqualTo("0100FF275C80");
    assertThat(assertFound(claimAgain(createId("running"))).owner()).isEqualTo(5);
    assertThat(assertFound(claimAgain(createId("held"))).owner()).isEqualTo(7);
    assertThat(claimAgain(createId("released"))).isEqualTo(new ClaimResult.Won(4));
    assertThat(claimAgain(createId("lapsed"))).isEqualTo(new ClaimResult.Won(2, true));
    assertThat(store.purge()).isOne();
  }

  private ClaimResult claimAgain(RecordId id) {
    return store
        .claim(
            List.of(
                new Claim(id, HASH, 99, RecordStatus.RUNNING, LONG_DURATION, LONG_DURATION, null)))
        .getFirst();
  }

  private void assertStoredRecord(
      RecordId id,
      RecordStatus status,
      long owner,
      int attempt,
      boolean leaseAlive,
      String trace,
      String outcome) {
    assertThat(findRecord(store, id).orElseThrow())
        .usingRecursiveComparison()
        .ignoringFields("expiresIn")
        .isEqualTo(
            new StoredRecord(
                status,
                HASH,
                owner,
                attempt,
                leaseAlive,
                CREATED,
                null,
                trace,
                HexFormat.of().parseHex(outcome)));
  }
}
