package dev.idempotency.jdbc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.IdempotencyStore;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoredRecord;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;

/** Claims and completions for tests. */
final class JdbcTestData {

  static final Duration LONG_DURATION = Duration.ofMinutes(10);
  static final Duration SHORT_DURATION = Duration.ofMillis(20);
  static final ClaimResult WON = new ClaimResult.Won(1);
  static final ClaimResult LOCKED = new ClaimResult.Locked();

  private JdbcTestData() {}

  static RecordId createUniqueId() {
    return createId(UUID.randomUUID().toString());
  }

  static RecordId createId(String key) {
    return new RecordId("orders.place", "", key);
  }

  static List<RecordId> createUniqueIds(int count) {
    return Stream.generate(JdbcTestData::createUniqueId).limit(count).toList();
  }

  static Claim createLeasedClaim(RecordId id) {
    return createClaim(id, RecordStatus.RUNNING, LONG_DURATION, LONG_DURATION);
  }

  static List<Claim> createLeasedClaim(List<RecordId> ids) {
    return ids.stream().map(JdbcTestData::createLeasedClaim).toList();
  }

  /** The claim of a void method in a transaction. */
  static Claim createTransactionalClaim(RecordId id) {
    return createClaim(id, RecordStatus.COMPLETED, null, LONG_DURATION);
  }

  static List<Claim> createTransactionalClaim(List<RecordId> ids) {
    return ids.stream().map(JdbcTestData::createTransactionalClaim).toList();
  }

  static Claim createClaim(RecordId id, RecordStatus status, Duration lease, Duration ttl) {
    long owner = ThreadLocalRandom.current().nextLong();
    return new Claim(id, new byte[32], owner, status, lease, ttl, null);
  }

  static Completion createCompletion(Claim claim, String outcome) {
    return createCompletion(claim, RecordStatus.COMPLETED, outcome.getBytes(UTF_8));
  }

  static Completion createCompletion(Claim claim, RecordStatus status, byte[] outcome) {
    return new Completion(claim.id(), claim.owner(), status, outcome, LONG_DURATION);
  }

  static List<Completion> createCompletions(List<Claim> claims) {
    return claims.stream().map(claim -> createCompletion(claim, claim.id().key())).toList();
  }

  static StoredRecord assertFound(ClaimResult result) {
    assertThat(result).isInstanceOf(ClaimResult.Found.class);
    return ((ClaimResult.Found) result).record();
  }

  static Optional<StoredRecord> findRecord(IdempotencyStore store, RecordId id) {
    return store.find(List.of(id)).getFirst();
  }
}
