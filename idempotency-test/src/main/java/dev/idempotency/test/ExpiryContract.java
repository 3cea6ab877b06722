package dev.idempotency.test;

import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoredRecord;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Tests leases, renewal and expiry. No assertion depends on the speed of the machine. */
abstract class ExpiryContract extends OwnershipContract {

  private static final Duration MEDIUM_DURATION = Duration.ofMillis(200);

  /** The maximum by which the precision of the store's clock may shorten a duration. */
  private static final Duration ROUNDING_TOLERANCE = Duration.ofMillis(5);

  @Test
  void leaseAndRecordDoNotExpireEarly() {
    long startNanos = System.nanoTime();
    RecordId leased =
        acquireClaim(
                createClaim(
                    createUniqueId(), 1, RecordStatus.RUNNING, MEDIUM_DURATION, LONG_DURATION))
            .id();
    Duration ttl = MEDIUM_DURATION.multipliedBy(2);
    RecordId expiring =
        acquireClaim(createClaim(createUniqueId(), 1, RecordStatus.RUNNING, SHORT_DURATION, ttl))
            .id();

    awaitLeaseExpiry(leased);
    assertThat(getElapsedTime(startNanos)).isGreaterThan(MEDIUM_DURATION.minus(ROUNDING_TOLERANCE));
    awaitRecordExpiry(expiring);
    assertThat(getElapsedTime(startNanos)).isGreaterThan(ttl.minus(ROUNDING_TOLERANCE));
  }

  @ParameterizedTest
  @EnumSource(names = {"RUNNING", "HELD"})
  void renewalRestartsLeaseAndPreservesOtherFields(RecordStatus status) {
    Claim claim =
        acquireClaim(createClaim(createUniqueId(), 1, status, LONG_DURATION, LONG_DURATION));
    StoredRecord alive = getRecord(claim.id());

    assertThat(renew(withLeaseAndTtl(claim, SHORT_DURATION, LONG_DURATION))).isEqualTo(Ack.DONE);
    awaitLeaseExpiry(claim.id());
    assertThat(renew(claim)).isEqualTo(Ack.DONE);
    assertThat(renew(claim)).as("sent again").isEqualTo(Ack.DONE);

    assertSameRecord(getFoundRecord(claim(createRunningClaim(claim.id()))), alive);
  }

  @ParameterizedTest
  @EnumSource(names = {"COMPLETED", "FAILED", "SPENT", "HELD", "RELEASED"})
  void renewalDoesNotChangeCompletedRecord(RecordStatus status) {
    Claim claim = createCompletedClaim(status, "outcome");
    StoredRecord before = getRecord(claim.id());

    assertThat(renew(withLeaseAndTtl(claim, SHORT_DURATION, SHORT_DURATION))).isEqualTo(Ack.LOST);
    awaitStoreTime(SHORT_DURATION);
    assertRecordUnchanged(claim.id(), before);
  }

  @Test
  void nonOwnerCannotShortenTtl() {
    RecordId id = acquireClaim(createRunningClaim(createUniqueId())).id();
    StoredRecord before = getRecord(id);
    Claim nonOwner = createClaim(id, 1, RecordStatus.RUNNING, SHORT_DURATION, SHORT_DURATION);

    getFoundRecord(claim(nonOwner));
    assertThat(renew(nonOwner)).isEqualTo(Ack.LOST);
    assertThat(complete(createCompletion(nonOwner, SHORT_DURATION))).isEqualTo(Ack.LOST);
    awaitStoreTime(SHORT_DURATION);
    assertRecordUnchanged(id, before);
  }

  @ParameterizedTest
  @EnumSource(names = {"COMPLETED", "FAILED", "SPENT", "HELD", "RELEASED"})
  void expiredRecordCountsAsAbsent(RecordStatus status) {
    Claim old =
        acquireClaim(createClaim(createUniqueId(), 1, RecordStatus.RUNNING, LONG_DURATION, null));
    Instant previousCreatedAt = getRecord(old.id()).createdAt();
    Completion completion =
        new Completion(old.id(), old.owner(), status, new byte[] {1}, SHORT_DURATION);
    assertThat(complete(completion)).isEqualTo(Ack.DONE);
    awaitRecordExpiry(old.id());

    assertThat(complete(createCompletion(old, LONG_DURATION))).isEqualTo(Ack.LOST);
    Claim next =
        acquireClaim(createClaim(old.id(), 2, RecordStatus.RUNNING, LONG_DURATION, LONG_DURATION));
    StoredRecord record = getRecord(old.id());
    assertThat(record.createdAt()).isAfter(previousCreatedAt);
    assertSameRecord(
        record,
        new StoredRecord(
            RecordStatus.RUNNING,
            next.requestHash(),
            next.owner(),
            1,
            true,
            record.createdAt(),
            LONG_DURATION,
            next.traceId(),
            new byte[0]));
  }

  @Test
  void findReturnsRemainingTtl() {
    Claim claim =
        acquireClaim(createClaim(createUniqueId(), 1, RecordStatus.HELD, LONG_DURATION, null));
    assertThat(getRecord(claim.id()).expiresIn()).isNull();

    complete(createCompletion(claim, LONG_DURATION));

    assertThat(getRecord(claim.id()).expiresIn())
        .isBetween(LONG_DURATION.minus(TIMEOUT), LONG_DURATION.plusSeconds(1));
  }

  @Test
  void listReturnsUnexpiredRecordsOfOneOperation() {
    String operation = "a*:[" + createUniqueString();
    RecordId held =
        acquireClaim(
                createClaim(
                    new RecordId(operation, "s:1", "k:\u00e9"),
                    1,
                    RecordStatus.HELD,
                    SHORT_DURATION,
                    null))
            .id();
    awaitLeaseExpiry(held);
    RecordId running =
        acquireClaim(createRunningClaim(new RecordId(operation, "", "running"))).id();
    Claim expired = acquireClaim(createRunningClaim(new RecordId(operation, "", "expired")));
    complete(createCompletion(expired, SHORT_DURATION));
    awaitRecordExpiry(expired.id());
    acquireClaim(
        createRunningClaim(new RecordId(operation.replace('a', 'A'), "", "another operation")));
    acquireClaim(createRunningClaim(new RecordId(operation + ":s", "", "another operation")));

    assertThat(store().list(operation, false, 10)).containsExactlyInAnyOrder(held, running);
    assertThat(store().list(operation, true, 10)).containsExactly(held);
    assertThat(store().list(operation, false, 1)).hasSizeLessThan(2);
  }

  @Test
  void expiredClaimIsNeitherRenewedNorCompleted() {
    Claim claim = acquireClaim(createRunningClaim(createUniqueId()));
    assertThat(renew(withLeaseAndTtl(claim, SHORT_DURATION, SHORT_DURATION))).isEqualTo(Ack.DONE);
    awaitRecordExpiry(claim.id());

    assertThat(renew(claim)).isEqualTo(Ack.LOST);
    assertThat(complete(createCompletion(claim, LONG_DURATION))).isEqualTo(Ack.LOST);
    assertThat(find(claim.id())).isEmpty();
    assertThat(claim(createRunningClaim(claim.id()))).isEqualTo(FIRST_ATTEMPT);
  }

  @Test
  void renewalCompletionAndTakeoverEachReplaceTheExpiry() {
    List<Consumer<Claim>> writes = new ArrayList<>();
    for (Duration ttl : Arrays.asList(LONG_DURATION, Duration.ofDays(36_500), null)) {
      writes.add(claim -> renew(withLeaseAndTtl(claim, LONG_DURATION, ttl)));
      writes.add(claim -> complete(createCompletion(claim, ttl)));
      writes.add(claim -> {
        complete(
            new Completion(
                claim.id(), claim.owner(), RecordStatus.RELEASED, new byte[0], claim.ttl()));
        claim(createClaim(claim.id(), 1, RecordStatus.RUNNING, LONG_DURATION, ttl));
      });
    }

    List<RecordId> ids = new ArrayList<>();
    Duration ttl = MEDIUM_DURATION;
    while (ids.size() < writes.size()) {
      long startNanos = System.nanoTime();
      Claim claim = acquireClaim(createClaim(createUniqueId(), 1, RecordStatus.RUNNING, ttl, ttl));
      writes.get(ids.size()).accept(claim);
      if (getElapsedTime(startNanos).plus(ROUNDING_TOLERANCE).compareTo(ttl) < 0) {
        ids.add(claim.id());
      } else {
        ttl = ttl.multipliedBy(2); // The write may have come after the first expiry.
      }
    }
    awaitStoreTime(ttl);

    assertThat(store().find(ids)).hasSameSizeAs(ids).allMatch(Optional::isPresent);
  }

  @Test
  void recordWithoutTtlRemainsAfterLeaseExpiry() {
    Claim claim =
        acquireClaim(createClaim(createUniqueId(), 1, RecordStatus.HELD, SHORT_DURATION, null));
    awaitStoreTime(MEDIUM_DURATION);

    StoredRecord record = getFoundRecord(claim(createRunningClaim(claim.id())));
    assertThat(record.status()).isEqualTo(RecordStatus.HELD);
    assertThat(record.leaseAlive()).isFalse();
  }

  /**
   * Waits for {@code duration} on the store's clock, plus a margin for an expiry that is rounded
   * up.
   */
  private void awaitStoreTime(Duration duration) {
    Duration ttl = duration.plus(duration.dividedBy(50)).plus(ROUNDING_TOLERANCE);
    awaitRecordExpiry(
        acquireClaim(createClaim(createUniqueId(), 1, RecordStatus.RUNNING, ttl, ttl)).id());
  }

  private static Duration getElapsedTime(long startNanos) {
    return Duration.ofNanos(System.nanoTime() - startNanos);
  }
}
