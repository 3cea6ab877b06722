package dev.idempotency.internal.execution;

import dev.idempotency.RequestInProgressException;
import dev.idempotency.internal.store.OwnerTokens;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoredRecord;
import java.time.Duration;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The store requests by which an operator reads and changes one record. */
record ManagedRecord(OperationContext operation, RecordId id) {

  static final Duration IMMEDIATE_EXPIRY = Duration.ofMillis(1);

  /** The operation name of the records that decide between concurrent settlements. */
  private static final String SETTLEMENT_OPERATION = "idempotency.settlement";

  private static final Duration SETTLEMENT_TTL = Duration.ofMinutes(10);

  Optional<StoredRecord> read() {
    return callStore(() -> operation.client.find(id));
  }

  Optional<StoredRecord> readUnlessRunning() {
    if (operation.inFlightCalls.find(id) != null) {
      throw createRunningException();
    }
    Optional<StoredRecord> record = read();
    if (record.filter(StoredRecord::leaseAlive).isPresent()) {
      throw createRunningException();
    }
    return record;
  }

  /** Returns the record, or throws unless it is held. */
  StoredRecord readHeld() {
    return readUnlessRunning()
        .filter(ManagedRecord::isHeld)
        .orElseThrow(() -> new IllegalArgumentException("The %s is not held.".formatted(id)));
  }

  /** A {@code RUNNING} record is held too if it was claimed before its operation had HOLD. */
  static boolean isHeld(StoredRecord record) {
    return (record.status() == RecordStatus.HELD || record.status() == RecordStatus.RUNNING)
        && !record.leaseAlive()
        && !Outcome.isStopped(record)
        && !Version1Markers.isMarker(record.requestHash());
  }

  /** Applies {@code settlement} to {@code held}, unless another operator has decided otherwise. */
  void settle(StoredRecord held, Settlement settlement, @Nullable Duration ttl) {
    claimSettlement(held, settlement.fingerprint());
    write(held, settlement.outcome(), ttl);
  }

  /**
   * Throws if another operator has settled this attempt differently. The owner token does not
   * change when a record is settled, so a completion alone cannot detect that. A claim is the
   * store's compare-and-set: the first claim of the attempt's settlement record fixes the decision.
   */
  private void claimSettlement(StoredRecord held, byte[] decision) {
    RecordId settlementId =
        new RecordId(
            SETTLEMENT_OPERATION,
            "",
            HexFormat.of().formatHex(id.digest("settlement:" + held.owner())));

    Claim claim =
        new Claim(
            settlementId,
            decision,
            OwnerTokens.generateToken(),
            RecordStatus.RUNNING,
            SETTLEMENT_TTL,
            SETTLEMENT_TTL,
            null);
    ClaimResult result =
        callStore(() -> operation.client.getStore().claim(List.of(claim)).getFirst());
    if (result instanceof ClaimResult.Found(StoredRecord earlier)) {
      if (!Arrays.equals(earlier.requestHash(), decision)) {
        throw new IllegalArgumentException(
            "The %s is not held: another operator has settled it as %s."
                .formatted(
                    id, Arrays.equals(earlier.requestHash(), new byte[32]) ? "not done" : "done"));
      }
    } else if (!(result instanceof ClaimResult.Won)) {
      throw DuplicateResolver.classify(claim, result, false)
              instanceof KeyState.Failed(RuntimeException failure)
          ? failure
          : new RequestInProgressException(
              "Another operator is settling %s. Read it again.".formatted(id));
    }
  }

  /** Writes {@code outcome} if the record still has the owner token of {@code expected}. */
  void write(StoredRecord expected, Outcome outcome, @Nullable Duration ttl) {
    List<Completion> completion = List.of(outcome.toCompletion(id, expected.owner(), ttl));
    if (callStore(() -> operation.client.getStore().complete(completion).getFirst()) != Ack.DONE) {
      throw new RequestInProgressException(
          "The record of %s has another owner now, or the store did not confirm the write. Read it again."
              .formatted(id));
    }
  }

  /** Deletes the record if it still has the owner token of {@code expected}. */
  void expire(StoredRecord expected) {
    write(expected, Outcome.RELEASED, IMMEDIATE_EXPIRY);
  }

  void delete() {
    callStore(() -> {
      operation.client.getStore().delete(id);
      return id;
    });
  }

  private <T> T callStore(Supplier<T> request) {
    try {
      return request.get();
    } catch (RuntimeException e) {
      throw StoreExceptions.translate(id, e);
    }
  }

  RequestInProgressException createRunningException() {
    return new RequestInProgressException(
        "A call with %s is running, so its record is unchanged. If it will never end, force its release."
            .formatted(id));
  }
}
