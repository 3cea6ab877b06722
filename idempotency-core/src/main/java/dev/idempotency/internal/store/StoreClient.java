package dev.idempotency.internal.store;

import dev.idempotency.internal.observation.IdempotencyListener;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.IdempotencyStore;
import dev.idempotency.spi.PermanentStoreException;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoredRecord;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.function.Function;
import java.util.stream.Gatherers;
import java.util.stream.IntStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Sends the requests of this JVM's leased calls to one store. */
public final class StoreClient {

  /** Longer lists are split, so that each request has the whole store timeout. */
  public static final int MAX_LIST_SIZE = 1_000;

  private static final Logger log = LoggerFactory.getLogger(StoreClient.class);

  private static final int LARGE_OUTCOME_BYTES = 64 << 10;

  private static final int MAX_QUEUED_CLEANUPS = 100_000;

  /** Requests that are known to be slow have permits of their own, and delay no other key. */
  private static final int SLOW_REQUEST_PERMITS = 2;

  private final IdempotencyStore store;
  private final Duration timeout;
  private final IdempotencyListener listener;
  private final CacheChain caches;
  private final LeaseRenewer leaseRenewer;
  private final CompletionRetryQueue completionRetries;
  private final ClaimReleaseQueue claimReleases;
  private final RetryLoop<Completion> cleanups;
  private final RequestBatcher batcher;
  private final RequestBatcher.RequestType<Claim, ClaimResult> claimRequest;
  private final RequestBatcher.RequestType<Completion, Ack> completeRequest;
  private final RequestBatcher.RequestType<RecordId, Optional<StoredRecord>> findRequest;
  private final Semaphore lockedKeyPermits = new Semaphore(SLOW_REQUEST_PERMITS);
  private final LargeOutcomeLimiter largeOutcomeLimiter;
  private volatile boolean closed;

  public StoreClient(
      StoreBinding binding,
      Duration timeout,
      IdempotencyListener listener,
      BackgroundThreads threads) {
    this.store = binding.store();
    this.timeout = timeout;
    this.listener = listener;
    this.caches = new CacheChain(binding.caches(), listener);
    this.leaseRenewer = new LeaseRenewer(store, threads);
    this.completionRetries = new CompletionRetryQueue(store, threads);
    this.claimReleases = new ClaimReleaseQueue(store, timeout, threads);
    this.cleanups = new RetryLoop<>(threads, completion -> completion, this::sendCleanups);
    this.batcher = new RequestBatcher(store.getCapabilities(), timeout, threads::execute);
    this.largeOutcomeLimiter = new LargeOutcomeLimiter(SLOW_REQUEST_PERMITS, timeout);
    this.claimRequest =
        new RequestBatcher.RequestType<>(
            claims -> invokeTimed("claim", store::claim, claims), Claim::id, _ -> 0);
    this.completeRequest =
        new RequestBatcher.RequestType<>(
            completions -> invokeTimed("complete", store::complete, completions),
            Completion::id,
            completion -> completion.outcome().length);
    this.findRequest =
        new RequestBatcher.RequestType<>(
            ids -> invokeTimed("find", store::find, ids), id -> id, _ -> 0);
  }

  /** Splits {@code items} into lists that each fit one request. */
  public static <T> List<List<T>> partition(List<T> items) {
    return items.size() <= MAX_LIST_SIZE
        ? List.of(items)
        : items.stream().gather(Gatherers.windowFixed(MAX_LIST_SIZE)).toList();
  }

  /** Calls a store method and reports its duration. An earlier interrupt does not affect it. */
  public <I, R> List<R> invokeTimed(
      String requestType, Function<List<I>, List<R>> method, List<I> items) {
    boolean interrupted = Thread.interrupted();
    long start = System.nanoTime();
    try {
      return method.apply(items);
    } finally {
      listener.onStoreRequest(requestType, System.nanoTime() - start);
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /**
   * Sends leased claims in one request. Never throws: if the request fails, each result is {@code
   * Failed}, and each such claim is released in the background.
   *
   * @param contended whether the previous try met a lock, so that the request may block
   */
  public List<ClaimResult> claim(List<Claim> claims, boolean contended) {
    List<ClaimResult> results;
    try {
      results = sendClaims(claims, contended);
    } catch (RequestBatcher.NotSentException e) {
      results = List.of(new ClaimResult.Refused(String.valueOf(e.getMessage())));
    } catch (RuntimeException e) {
      results = Collections.nCopies(claims.size(), new ClaimResult.Failed(e));
    }
    for (int i = 0; i < claims.size(); i++) {
      if (results.get(i) instanceof ClaimResult.Failed(RuntimeException cause)
          // After a permanent error a release would fail too, and a lease expires by itself.
          && (claims.get(i).status() == RecordStatus.HELD
              || !(cause instanceof PermanentStoreException))) {
        claimReleases.add(claims.get(i));
      }
    }
    return results;
  }

  private List<ClaimResult> sendClaims(List<Claim> claims, boolean contended) {
    if (closed || completionRetries.isFull() || claimReleases.isFullFor(claims.getFirst())) {
      String reason =
          closed
              ? "the application is shutting down"
              : "too many writes are waiting for the store to recover";
      return Collections.nCopies(claims.size(), new ClaimResult.Refused(reason));
    }
    if (claims.size() > 1) {
      return claimRequest.method().apply(claims);
    }
    if (!contended) {
      return List.of(batcher.send(claimRequest, claims.getFirst()));
    }
    if (!lockedKeyPermits.tryAcquire()) {
      return List.of(new ClaimResult.Locked());
    }
    try {
      return claimRequest.method().apply(claims);
    } finally {
      lockedKeyPermits.release();
    }
  }

  /** Sends completions. Never throws: one that is not confirmed has the result {@code AGAIN}. */
  public List<Ack> complete(List<Completion> completions) {
    List<Ack> acks = new ArrayList<>(completions.size());
    try {
      Completion first = completions.getFirst();
      if (completions.size() > 1) {
        partition(completions).forEach(part -> acks.addAll(completeRequest.method().apply(part)));
      } else if (first.outcome().length > LARGE_OUTCOME_BYTES) {
        acks.addAll(largeOutcomeLimiter.send(() -> completeRequest.method().apply(completions)));
      } else {
        acks.add(batcher.send(completeRequest, first));
      }
    } catch (RuntimeException e) {
      log.warn(
          "Could not complete {}; retrying in the background: {}",
          completions.get(acks.size()).id(),
          e.toString());
      acks.addAll(Collections.nCopies(completions.size() - acks.size(), Ack.AGAIN));
    }
    return acks;
  }

  /**
   * Sends completions that only reclaim space, together with those of other calls. The caller waits
   * for them only if the queue is full.
   */
  public void completeInBackground(List<Completion> completions) {
    if (cleanups.getSize() < MAX_QUEUED_CLEANUPS) {
      completions.forEach(cleanups::add);
    } else if (!completions.isEmpty()) {
      complete(completions);
    }
  }

  private List<Completion> sendCleanups(List<Completion> completions) {
    List<Ack> acks = store.complete(completions);
    return IntStream.range(0, completions.size())
        .filter(index -> acks.get(index) == Ack.AGAIN)
        .mapToObj(completions::get)
        .toList();
  }

  /** Reads a record, or throws the store's exception. */
  public Optional<StoredRecord> find(RecordId id) {
    return batcher.send(findRequest, id);
  }

  public IdempotencyStore getStore() {
    return store;
  }

  public Duration getTimeout() {
    return timeout;
  }

  public CacheChain getCaches() {
    return caches;
  }

  public LeaseRenewer getLeaseRenewer() {
    return leaseRenewer;
  }

  public CompletionRetryQueue getCompletionRetries() {
    return completionRetries;
  }

  public ClaimReleaseQueue getClaimReleases() {
    return claimReleases;
  }

  /** Whether an outcome, a release or a clean-up is waiting to be sent. */
  public boolean hasPendingWrites() {
    return !completionRetries.isEmpty() || !claimReleases.isEmpty() || cleanups.getSize() > 0;
  }

  /** Refuses further claims, and discards the pending writes. */
  public void close() {
    closed = true;
    leaseRenewer.close();
    completionRetries.close();
    claimReleases.close();
    cleanups.close();
  }

  @Override
  public String toString() {
    return store.getClass().getSimpleName() + (caches.isEmpty() ? "" : " behind a cache");
  }
}
