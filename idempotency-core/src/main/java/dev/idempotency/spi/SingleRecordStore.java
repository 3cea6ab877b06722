package dev.idempotency.spi;

import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Gatherers;

/**
 * A base class for a store whose server handles one record per request. The engine calls it from
 * each caller's own thread, and the items of a list are processed concurrently.
 *
 * <p>Each method has the contract of its counterpart in {@link IdempotencyStore}. An exception
 * fails only its own item.
 */
public abstract class SingleRecordStore implements IdempotencyStore {

  /** The number of items of one list that are in progress at once. */
  private static final int LIST_CONCURRENCY = 64;

  /** For subclasses. */
  protected SingleRecordStore() {}

  /** Claims one key. */
  protected abstract ClaimResult claimRecord(Claim claim);

  /** Completes one record. */
  protected abstract Ack completeRecord(Completion completion);

  /** Renews one lease. */
  protected abstract Ack renewLease(Claim claim);

  /** Reads one record. */
  protected abstract Optional<StoredRecord> findRecord(RecordId id);

  @Override
  public StoreCapabilities getCapabilities() {
    return StoreCapabilities.UNBATCHED;
  }

  @Override
  public final List<ClaimResult> claim(List<Claim> claims) {
    return mapConcurrently(
        claims,
        claim -> {
          try {
            return claimRecord(claim);
          } catch (RuntimeException e) {
            return new ClaimResult.Failed(e);
          }
        });
  }

  @Override
  public final List<Ack> complete(List<Completion> completions) {
    return acknowledgeEach(completions, this::completeRecord);
  }

  @Override
  public final List<Ack> renew(List<Claim> claims) {
    return acknowledgeEach(claims, this::renewLease);
  }

  @Override
  public final List<Optional<StoredRecord>> find(List<RecordId> ids) {
    return mapConcurrently(ids, this::findRecord);
  }

  /** The exception of a single item is thrown, so that the engine logs it. */
  private static <T> List<Ack> acknowledgeEach(List<T> items, Function<T, Ack> write) {
    return mapConcurrently(
        items,
        item -> {
          try {
            return write.apply(item);
          } catch (RuntimeException e) {
            if (items.size() == 1) {
              throw e;
            }
            return Ack.AGAIN;
          }
        });
  }

  private static <T, R> List<R> mapConcurrently(List<T> items, Function<T, R> request) {
    return items.size() == 1
        ? List.of(request.apply(items.getFirst()))
        : items.stream().gather(Gatherers.mapConcurrent(LIST_CONCURRENCY, request)).toList();
  }
}
