package dev.idempotency.internal.execution;

import dev.idempotency.DuplicateRequestException;
import dev.idempotency.OnDuplicate;
import dev.idempotency.OutcomeUnknownException;
import dev.idempotency.RequestMismatchException;
import dev.idempotency.ResultUnavailableException;
import dev.idempotency.internal.request.IdempotentRequest;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoredRecord;
import org.jspecify.annotations.Nullable;

/**
 * Decides what a call gets. Its methods, from top to bottom, are the table "What a call gets" in
 * {@code docs/guarantees.md}. The rows in which the call runs are {@link StoredRecord#yieldsTo},
 * which the store evaluates.
 */
final class DuplicateResolver {

  private final OperationSettings settings;
  private final OutcomeSerializer serializer;

  DuplicateResolver(OperationSettings settings, OutcomeSerializer serializer) {
    this.settings = settings;
    this.serializer = serializer;
  }

  /**
   * Classifies the result of a claim that has not won. The store lets a claim win if there is no
   * record, or if the record {@linkplain StoredRecord#yieldsTo yields}.
   *
   * @param inOuterTransaction whether the claim was sent in the caller's transaction
   */
  static KeyState classify(Claim claim, ClaimResult result, boolean inOuterTransaction) {
    RecordId id = claim.id();
    return switch (result) {
      case ClaimResult.Won _ ->
          throw new IllegalArgumentException("The claim of " + id + " has won");
      case ClaimResult.Locked _ -> new KeyState.Contended();
      // The record yields, but a concurrent write prevented the takeover.
      case ClaimResult.Found(StoredRecord record) when record.yieldsTo(claim) ->
          new KeyState.Contended();
      case ClaimResult.Found(StoredRecord record) when record.leaseAlive() ->
          new KeyState.RunningRemotely(RecordSnapshot.of(record), claim, inOuterTransaction);
      case ClaimResult.Refused(String reason) ->
          new KeyState.Failed(StoreExceptions.forRefusal(id, reason));
      case ClaimResult.Rejected rejected ->
          new KeyState.Failed(StoreExceptions.forRejection(id, rejected));
      case ClaimResult.Failed(RuntimeException cause) ->
          new KeyState.Failed(StoreExceptions.translate(id, cause));
      case ClaimResult.Found(StoredRecord record) ->
          new KeyState.Recorded(RecordSnapshot.of(record));
    };
  }

  /** Throws if a record with {@code storedHash} belongs to another request, caller or tenant. */
  static void checkSameRequest(IdempotentRequest request, byte[] storedHash) {
    if (!request.matches(storedHash)) {
      throw new RequestMismatchException(
          ("The %s was used for another request, or by another caller or tenant. If this is a retry, keep"
                  + " the key and pass the arguments as they were before the first call, which may have"
                  + " modified them (for example by setting an id). If tenants choose their own keys, define a TenantResolver bean.")
              .formatted(request.id()));
    }
  }

  /** Throws unless {@code request} may wait for {@code record} or replay it. */
  void rejectMismatchOrDuplicate(IdempotentRequest request, RecordSnapshot record) {
    checkSameRequest(request, record.requestHash());
    if (settings.onDuplicate == OnDuplicate.REJECT
        && request.rejectable()
        && (record.running() || record.outcome().status() == RecordStatus.COMPLETED)) {
      throw new DuplicateRequestException(
          "The request with %s was already made, and onDuplicate is REJECT."
              .formatted(request.id()));
    }
  }

  /** Returns the result in a record that is not running, or throws. */
  @Nullable Object replay(IdempotentRequest request, RecordSnapshot record) throws Throwable {
    rejectMismatchOrDuplicate(request, record);
    RecordId id = request.id();
    return switch (record.outcome().status()) {
      case COMPLETED -> serializer.deserializeResult(id, record, request.generatedIds());
      case FAILED -> throw serializer.deserializeFailure(id, record);
      case SPENT ->
          throw new ResultUnavailableException(
              "The call with %s took effect, but its outcome was not stored. It will not run again."
                  .formatted(id));
      case HELD, RUNNING ->
          throw new OutcomeUnknownException(
              "The call with %s may have taken effect. It is held until an operator settles it."
                  .formatted(id));
      case RELEASED ->
          throw new IllegalStateException("The store returned a released record for " + id);
    };
  }
}
