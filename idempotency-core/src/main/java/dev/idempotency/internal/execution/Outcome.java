package dev.idempotency.internal.execution;

import dev.idempotency.spi.Claim;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoredRecord;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What an attempt writes to its record. */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
record Outcome(RecordStatus status, byte[] bytes) {

  static final Outcome COMPLETED_VOID = new Outcome(RecordStatus.COMPLETED, new byte[0]);
  static final Outcome RELEASED = new Outcome(RecordStatus.RELEASED, new byte[0]);
  static final Outcome SPENT = new Outcome(RecordStatus.SPENT, new byte[0]);
  static final Outcome HELD = new Outcome(RecordStatus.HELD, new byte[0]);

  /**
   * Frees the key for the same request only. The byte distinguishes the record from a claim whose
   * lease has expired, which has the same status.
   */
  static final Outcome STOPPED = new Outcome(RecordStatus.RUNNING, new byte[1]);

  static boolean isStopped(StoredRecord record) {
    return record.status() == RecordStatus.RUNNING && record.outcome().length > 0;
  }

  boolean releasesKey() {
    return status == RecordStatus.RELEASED || status == RecordStatus.RUNNING;
  }

  /** Returns the record that duplicates get, or null if they must claim the key themselves. */
  @Nullable RecordSnapshot toSnapshot(Claim claim) {
    return releasesKey()
        ? null
        : new RecordSnapshot(claim.requestHash(), claim.owner(), this, false);
  }

  /** A held record never expires, because its effect could then happen again. */
  Completion toCompletion(RecordId id, long owner, @Nullable Duration ttl) {
    return new Completion(id, owner, status, bytes, status == RecordStatus.HELD ? null : ttl);
  }

  List<Completion> toCompletions(List<OwnedClaim> claims, @Nullable Duration ttl) {
    List<Completion> completions = new ArrayList<>(claims.size());
    for (OwnedClaim owned : claims) {
      // A marker is never replayed, so it needs only the status.
      Outcome outcome =
          owned.isMarker() && !releasesKey() ? new Outcome(status, new byte[0]) : this;
      completions.add(outcome.toCompletion(owned.claim().id(), owned.claim().owner(), ttl));
    }
    return completions;
  }
}
