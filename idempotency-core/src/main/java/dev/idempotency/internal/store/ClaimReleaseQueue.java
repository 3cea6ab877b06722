package dev.idempotency.internal.store;

import static java.util.Objects.requireNonNullElse;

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
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Releases claims that must not remain in the store: those whose request failed, and those whose
 * own release failed.
 *
 * <p>A claim under {@code RETRY} also ends when its lease expires, so its release is dropped if the
 * queue is full. A claim under {@code HOLD} would block its key until an operator settles it. Its
 * release is therefore never dropped; instead, new claims are refused while the queue is full.
 */
public final class ClaimReleaseQueue {

  private static final Logger log = LoggerFactory.getLogger(ClaimReleaseQueue.class);

  private static final int MAX_SIZE = 100_000;

  /** The TTL of a released record whose claim has none. */
  private static final Duration DEFAULT_TTL = Duration.ofDays(1);

  private record ClaimKey(RecordId id, long owner) {}

  /**
   * @param recheckAt null until the store has first confirmed the release; then the {@link
   *     System#nanoTime} at which it is sent once more
   */
  private record Release(Claim claim, @Nullable Long recheckAt) {

    boolean isHold() {
      return claim.status() == RecordStatus.HELD;
    }

    Completion toCompletion() {
      Duration ttl = requireNonNullElse(claim.ttl(), DEFAULT_TTL);
      return new Completion(claim.id(), claim.owner(), RecordStatus.RELEASED, new byte[0], ttl);
    }
  }

  private final IdempotencyStore store;
  private final Duration storeTimeout;
  private final RetryLoop<Release> loop;
  private final Set<ClaimKey> pending = ConcurrentHashMap.newKeySet();
  private final AtomicInteger holdCount = new AtomicInteger();

  ClaimReleaseQueue(IdempotencyStore store, Duration storeTimeout, BackgroundThreads threads) {
    this.store = store;
    this.storeTimeout = storeTimeout;
    this.loop = new RetryLoop<>(threads, Release::toCompletion, this::send);
  }

  /** Releases {@code claim}, which the store may have, may lack, or may yet receive. */
  public void add(Claim claim) {
    Release release = new Release(claim, null);
    if (release.isHold()) {
      holdCount.incrementAndGet();
    } else if (loop.getSize() >= MAX_SIZE) {
      return;
    }
    pending.add(new ClaimKey(claim.id(), claim.owner()));
    if (!loop.add(release)) {
      discard(release);
    }
  }

  /** Whether the claim with this owner token belongs to no running call, and will be released. */
  public boolean isPending(RecordId id, long owner) {
    return pending.contains(new ClaimKey(id, owner));
  }

  /** Whether {@code claim} must not be sent, because its release could not be queued. */
  boolean isFullFor(Claim claim) {
    return claim.status() == RecordStatus.HELD && holdCount.get() >= MAX_SIZE;
  }

  boolean isEmpty() {
    return loop.getSize() == 0;
  }

  private List<Release> send(List<Release> releases) {
    long now = System.nanoTime();
    List<Release> unfinished = new ArrayList<>();
    List<Release> due = new ArrayList<>();
    releases.forEach(release ->
        (release.recheckAt != null && now - release.recheckAt < 0 ? unfinished : due).add(release));
    List<Release> toFence = new ArrayList<>();
    for (Release notFound : complete(due, unfinished)) {
      if (notFound.isHold() && notFound.recheckAt == null) {
        toFence.add(notFound);
      } else {
        onConfirmed(notFound, unfinished);
      }
    }
    if (!toFence.isEmpty()) {
      fence(toFence, unfinished);
    }
    return unfinished;
  }

  /** Returns the releases whose claim the store does not have. */
  private List<Release> complete(List<Release> releases, List<Release> unfinished) {
    List<Ack> acks =
        releases.isEmpty()
            ? List.of()
            : store.complete(releases.stream().map(Release::toCompletion).toList());
    List<Release> notFound = new ArrayList<>();
    for (int i = 0; i < releases.size(); i++) {
      switch (acks.get(i)) {
        case DONE -> onConfirmed(releases.get(i), unfinished);
        case REJECTED -> finish(releases.get(i));
        case AGAIN -> unfinished.add(releases.get(i));
        case LOST -> notFound.add(releases.get(i));
      }
    }
    return notFound;
  }

  /**
   * A recovering store works through its delayed requests, and a record keeps only one token. So a
   * release is repeated once, a store timeout after the store first responded to it.
   */
  private void onConfirmed(Release release, List<Release> unfinished) {
    if (release.recheckAt == null) {
      unfinished.add(new Release(release.claim, System.nanoTime() + storeTimeout.toNanos()));
    } else {
      finish(release);
    }
  }

  /**
   * A delayed claim can arrive at any time, as when a frozen server resumes. So the claim is
   * written and released here: a claim that finds its own token on a released record is a no-op.
   */
  private void fence(List<Release> releases, List<Release> unfinished) {
    List<ClaimResult> results =
        store.claim(releases.stream().map(ClaimReleaseQueue::toExpiringClaim).toList());
    List<Release> written = new ArrayList<>();
    for (int i = 0; i < releases.size(); i++) {
      Release release = releases.get(i);
      switch (results.get(i)) {
        case ClaimResult.Won _ -> written.add(release);
        case ClaimResult.Rejected _ -> finish(release);
        case ClaimResult.Found(StoredRecord record) when blocksClaim(record, release.claim) ->
            finish(release);
        default -> unfinished.add(release);
      }
    }
    unfinished.addAll(complete(written, unfinished));
  }

  /** Expires with its lease, so that a crash before the release does not leave the key held. */
  private static Claim toExpiringClaim(Release release) {
    Claim claim = release.claim;
    return new Claim(
        claim.id(),
        claim.requestHash(),
        claim.owner(),
        claim.status(),
        claim.lease(),
        claim.lease(),
        claim.traceId());
  }

  private static boolean blocksClaim(StoredRecord record, Claim claim) {
    return record.owner() != claim.owner() && !record.leaseAlive() && !record.yieldsTo(claim);
  }

  private void finish(Release release) {
    // A batch that throws is sent again as a whole, so a release can finish twice.
    if (pending.remove(new ClaimKey(release.claim.id(), release.claim.owner()))
        && release.isHold()) {
      holdCount.decrementAndGet();
    }
  }

  private void discard(Release release) {
    if (release.isHold() && release.recheckAt == null) {
      log.error(
          "The call with {} had no effect, but its claim could not be released before the shutdown."
              + " If the record is held, settle it as not done.",
          release.claim.id());
    }
    finish(release);
  }

  void close() {
    loop.close().forEach(this::discard);
  }
}
