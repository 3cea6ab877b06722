package dev.idempotency.test;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.IdempotencyStore;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoredRecord;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.jspecify.annotations.Nullable;

/** Factories, store calls and assertions that the contract tests share. */
abstract class StoreContractSupport {

  /** A lease or TTL that does not expire during a test. */
  static final Duration LONG_DURATION = Duration.ofMinutes(10);

  /** A lease or TTL whose expiry a test awaits. No test has to act before it expires. */
  static final Duration SHORT_DURATION = Duration.ofMillis(20);

  static final Duration TIMEOUT = Duration.ofSeconds(60);
  static final ClaimResult FIRST_ATTEMPT = new ClaimResult.Won(1);
  static final ClaimResult SECOND_ATTEMPT = new ClaimResult.Won(2);
  static final ClaimResult TAKEOVER = new ClaimResult.Won(2, true);

  abstract IdempotencyStore store();

  static String createUniqueString() {
    return UUID.randomUUID().toString();
  }

  static RecordId createUniqueId() {
    return new RecordId("contract", "", createUniqueString());
  }

  static List<Claim> createUniqueClaims(int count) {
    return Stream.generate(() -> createRunningClaim(createUniqueId())).limit(count).toList();
  }

  /** Returns a binary request hash whose last byte is {@code number}. The other bytes are fixed. */
  static byte[] createRequestHash(int number) {
    byte[] hash = new byte[32];
    for (int i = 0; i < hash.length; i++) {
      hash[i] = (byte) (i * -8);
    }
    hash[31] = (byte) number;
    return hash;
  }

  static Claim createRunningClaim(RecordId id) {
    return createClaim(id, 1, RecordStatus.RUNNING, LONG_DURATION, LONG_DURATION);
  }

  static Claim createClaim(
      RecordId id, int requestNumber, RecordStatus status, Duration lease, @Nullable Duration ttl) {
    long owner = ThreadLocalRandom.current().nextLong();
    return new Claim(
        id, createRequestHash(requestNumber), owner, status, lease, ttl, createUniqueString());
  }

  static Claim withLeaseAndTtl(Claim claim, Duration lease, @Nullable Duration ttl) {
    return new Claim(
        claim.id(),
        claim.requestHash(),
        claim.owner(),
        claim.status(),
        lease,
        ttl,
        claim.traceId());
  }

  static Completion createCompletion(Claim claim, RecordStatus status, String outcome) {
    return new Completion(
        claim.id(), claim.owner(), status, outcome.getBytes(UTF_8), LONG_DURATION);
  }

  static Completion createCompletion(Claim claim, @Nullable Duration ttl) {
    return new Completion(claim.id(), claim.owner(), RecordStatus.COMPLETED, new byte[] {1}, ttl);
  }

  final List<ClaimResult> claimAll(List<Claim> claims) {
    return sendUntilResolved(claims, store()::claim, ClaimResult.Locked.class::isInstance);
  }

  final List<Ack> completeAll(List<Completion> completions) {
    return sendUntilResolved(completions, store()::complete, Ack.AGAIN::equals);
  }

  final List<Ack> renewAll(List<Claim> claims) {
    return sendUntilResolved(claims, store()::renew, Ack.AGAIN::equals);
  }

  final ClaimResult claim(Claim claim) {
    return claimAll(List.of(claim)).getFirst();
  }

  final Ack complete(Completion completion) {
    return completeAll(List.of(completion)).getFirst();
  }

  final Ack renew(Claim claim) {
    return renewAll(List.of(claim)).getFirst();
  }

  final Optional<StoredRecord> find(RecordId id) {
    return store().find(List.of(id)).getFirst();
  }

  final StoredRecord getRecord(RecordId id) {
    return find(id).orElseThrow(() -> new AssertionError("No record for " + id));
  }

  /** Sends {@code claim} and asserts that it wins as attempt 1. */
  final Claim acquireClaim(Claim claim) {
    assertThat(claim(claim)).as("the first claim of %s", claim.id()).isEqualTo(FIRST_ATTEMPT);
    return claim;
  }

  /** Acquires a new key with {@code status} and waits until its lease has expired. */
  final Claim createExpiredClaim(RecordStatus status) {
    Claim claim =
        acquireClaim(createClaim(createUniqueId(), 1, status, SHORT_DURATION, LONG_DURATION));
    awaitLeaseExpiry(claim.id());
    return claim;
  }

  /** Acquires a new key and completes it with {@code status} and {@code outcome}. */
  final Claim createCompletedClaim(RecordStatus status, String outcome) {
    Claim claim = acquireClaim(createRunningClaim(createUniqueId()));
    assertThat(complete(createCompletion(claim, status, outcome))).isEqualTo(Ack.DONE);
    return claim;
  }

  final void awaitLeaseExpiry(RecordId id) {
    createAwaitCondition("lease expiry").until(() -> !getRecord(id).leaseAlive());
  }

  final void awaitRecordExpiry(RecordId id) {
    createAwaitCondition("record expiry").until(() -> find(id).isEmpty());
  }

  static StoredRecord getFoundRecord(ClaimResult result) {
    assertThat(result).isInstanceOf(ClaimResult.Found.class);
    return ((ClaimResult.Found) result).record();
  }

  final void assertRecordUnchanged(RecordId id, StoredRecord expected) {
    assertSameRecord(getRecord(id), expected);
  }

  static void assertSameRecord(StoredRecord actual, StoredRecord expected) {
    assertThat(getComparableFields(actual)).isEqualTo(getComparableFields(expected));
  }

  private static List<@Nullable Object> getComparableFields(StoredRecord record) {
    return Arrays.asList(
        record.status(),
        HexFormat.of().formatHex(record.requestHash()),
        record.owner(),
        record.attempt(),
        record.leaseAlive(),
        record.createdAt(),
        record.traceId(),
        HexFormat.of().formatHex(record.outcome()));
  }

  /** Sends {@code items}, and resends each item for as long as its result is retryable. */
  private static <T, R> List<R> sendUntilResolved(
      List<T> items, Function<List<T>, List<R>> call, Predicate<R> isRetryable) {
    List<R> results = new ArrayList<>(call.apply(items));
    assertThat(results).as("one result per item").hasSameSizeAs(items);
    if (results.stream().anyMatch(isRetryable)) {
      createAwaitCondition("a non-retryable result for each item")
          .until(() -> {
            List<Integer> retryIndexes =
                IntStream.range(0, items.size())
                    .filter(i -> isRetryable.test(results.get(i)))
                    .boxed()
                    .toList();
            Iterator<R> retryResults =
                call.apply(retryIndexes.stream().map(items::get).toList()).iterator();
            retryIndexes.forEach(i -> results.set(i, retryResults.next()));
            return results.stream().noneMatch(isRetryable);
          });
    }
    return results;
  }

  private static ConditionFactory createAwaitCondition(String description) {
    return Awaitility.await(description)
        .pollInSameThread()
        .dontCatchUncaughtExceptions()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(10))
        .atMost(TIMEOUT);
  }
}
