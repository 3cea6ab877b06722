package dev.idempotency.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/**
 * Tests the capacity limits. {@code StoreContract} in idempotency-test covers the other behavior.
 */
class MemoryStoreTest {

  private static final Duration LEASE = Duration.ofSeconds(1);
  private static final Duration TTL = Duration.ofMinutes(1);
  private static final ClaimResult WON = new ClaimResult.Won(1);

  private final AtomicLong ownerSequence = new AtomicLong();
  private volatile Instant now = Instant.parse("2024-01-01T00:00:00Z");
  private MemoryStore store = new MemoryStore(2, 100, () -> now);

  @Test
  void fullStoreRefusesNewKeysAndServesExistingKeys() {
    claimAndComplete("done", RecordStatus.COMPLETED, 1, TTL);
    claimAndComplete("released", RecordStatus.RELEASED, 0, TTL);

    assertThat(claim("new"))
        .isInstanceOfSatisfying(
            ClaimResult.Refused.class,
            refused -> assertThat(refused.reason()).contains("2 records", "max-records"));
    assertThat(store.find(List.of(createId("new")))).containsExactly(Optional.empty());
    assertThat(claim("done")).isInstanceOf(ClaimResult.Found.class);
    assertThat(claim("released")).isEqualTo(new ClaimResult.Won(2));
  }

  @Test
  void acceptsClaimsOfListUpToCapacity() {
    List<ClaimResult> results =
        store.claim(List.of(createClaim("a"), createClaim("b"), createClaim("c")));

    assertThat(results).startsWith(WON, WON).last().isInstanceOf(ClaimResult.Refused.class);
  }

  @Test
  void storesOutcomeOverMaxBytesAndRefusesNewKeys() {
    claimAndComplete("large", RecordStatus.COMPLETED, 500, TTL);

    assertThat(store.find(List.of(createId("large"))).getFirst().orElseThrow().outcome())
        .hasSize(500);
    assertThat(claim("new")).isInstanceOf(ClaimResult.Refused.class);
  }

  @Test
  void purgeRemovesOnlyExpiredRecords() {
    claimAndComplete("kept", RecordStatus.COMPLETED, 1, null);
    for (int i = 0; i < 10; i++) {
      claimAndComplete("key" + i, RecordStatus.COMPLETED, 99, TTL);
      now = now.plus(TTL);
    }

    assertThat(claim("kept")).isInstanceOf(ClaimResult.Found.class);
  }

  @Test
  void reclaimedKeyReleasesOutcomeBytes() {
    claimAndComplete("expiring", RecordStatus.COMPLETED, 100, TTL);
    now = now.plus(TTL);
    claimAndComplete("expiring", RecordStatus.RELEASED, 100, TTL);
    assertThat(claim("expiring")).isEqualTo(new ClaimResult.Won(2));

    assertThat(claim("new")).isEqualTo(WON);
  }

  @Test
  void refusesExpiredKeyAtMaxBytes() {
    claimAndComplete("expiring", RecordStatus.COMPLETED, 1, TTL);
    claimAndComplete("large", RecordStatus.COMPLETED, 100, null);
    now = now.plus(TTL);

    assertThat(claim("expiring")).isInstanceOf(ClaimResult.Refused.class);
  }

  @Test
  void purgesAfterClockMovesBackward() {
    claimAndComplete("kept", RecordStatus.COMPLETED, 1, null);
    claimAndComplete("a", RecordStatus.COMPLETED, 1, TTL);
    now = now.plus(TTL);
    Claim claimAfterPurge = createClaim("b");
    assertThat(store.claim(List.of(claimAfterPurge))).containsExactly(WON);

    now = now.minus(Duration.ofHours(1));
    store.renew(List.of(claimAfterPurge));
    now = now.plus(TTL);

    assertThat(claim("c")).isEqualTo(WON);
  }

  @Test
  void overflowingTtlMeansNoExpiry() {
    claimAndComplete("a", RecordStatus.COMPLETED, 1, ChronoUnit.FOREVER.getDuration());
    claimAndComplete("b", RecordStatus.COMPLETED, 1, Duration.ofMillis(Long.MAX_VALUE));

    assertThat(store.find(List.of(createId("a"), createId("b")))).allMatch(Optional::isPresent);
  }

  @Test
  void resentClaimRestartsExpiredLeaseButLosesAfterRelease() {
    Claim claim = createClaim("a");
    store.claim(List.of(claim));
    now = now.plus(LEASE);

    assertThat(store.claim(List.of(claim))).containsExactly(new ClaimResult.Won(2, true));
    assertThat(claim("a")).isInstanceOf(ClaimResult.Found.class);

    store.complete(
        List.of(
            new Completion(createId("a"), claim.owner(), RecordStatus.RELEASED, new byte[0], TTL)));
    assertThat(store.claim(List.of(claim))).singleElement().isInstanceOf(ClaimResult.Found.class);
    assertThat(claim("a")).isEqualTo(new ClaimResult.Won(3));
  }

  @Test
  void concurrentClaimsFillExactCapacityAndWaitForPurge() {
    int capacity = 20_000;
    store = new MemoryStore(capacity, 100, () -> now);

    assertThat(countWonClaims("first", capacity + 500)).isEqualTo(capacity);
    now = now.plus(TTL);
    assertThat(countWonClaims("second", capacity)).isEqualTo(capacity);
    assertThat(claim("one more")).isInstanceOf(ClaimResult.Refused.class);
  }

  @Test
  void rejectsNonPositiveLimits() {
    assertThatThrownBy(() -> new MemoryStore(0, 1)).hasMessageContaining("max-records");
    assertThatThrownBy(() -> new MemoryStore(1, 0)).hasMessageContaining("max-size");
  }

  private long countWonClaims(String prefix, int claimCount) {
    return IntStream.range(0, claimCount)
        .parallel()
        .filter(i -> claim(prefix + i).equals(WON))
        .count();
  }

  private void claimAndComplete(String key, RecordStatus status, int outcomeBytes, Duration ttl) {
    Claim claim = createClaim(key);
    assertThat(store.claim(List.of(claim))).containsExactly(WON);
    assertThat(
            store.complete(
                List.of(
                    new Completion(
                        createId(key), claim.owner(), status, new byte[outcomeBytes], ttl))))
        .containsExactly(Ack.DONE);
  }

  private ClaimResult claim(String key) {
    return store.claim(List.of(createClaim(key))).getFirst();
  }

  private Claim createClaim(String key) {
    return new Claim(
        createId(key),
        new byte[32],
        ownerSequence.incrementAndGet(),
        RecordStatus.RUNNING,
        LEASE,
        TTL,
        null);
  }

  private static RecordId createId(String key) {
    return new RecordId("test", "", key);
  }
}
