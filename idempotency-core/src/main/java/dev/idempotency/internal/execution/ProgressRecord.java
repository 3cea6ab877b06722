package dev.idempotency.internal.execution;

import dev.idempotency.LeaseLostException;
import dev.idempotency.internal.request.IdempotentRequest;
import dev.idempotency.internal.store.Lease;
import dev.idempotency.internal.store.OwnerTokens;
import dev.idempotency.internal.store.StoreClient;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.IdempotencyStore;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoredRecord;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The record that exists from a key's first step until its operation has a final outcome. Its owner
 * token is the <em>generation</em>, which is part of each step's id, so all steps become
 * unreachable at once when it ends. It is never completed: every attempt renews it with that token.
 *
 * <p>The operation's own record cannot serve this purpose, because a takeover replaces its token
 * and a rollback removes it.
 *
 * <p>This record and those of the steps are stored for {@link #GRACE_PERIOD} beyond the operation's
 * TTL, so that no step expires while a retry can still reach it.
 */
final class ProgressRecord {

  static final Duration GRACE_PERIOD = Duration.ofDays(30);

  private static final Duration MIN_DURATION = Duration.ofMillis(1);
  private static final Duration MAX_CLOCK_SKEW = Duration.ofSeconds(1);
  private static final Duration STEP_REFRESH_AGE = Duration.ofDays(1);

  /** A store may round a TTL up by a second, and this record is renewed after its parent. */
  private static final Duration MAX_EXPIRY_DELAY = Duration.ofSeconds(2);

  private static final int MAX_CLAIM_COUNT = 4;

  private final OperationContext operation;
  private final Claim claim;
  private final Lease lease;
  private final Instant createdAt;

  /** Whether this attempt has created the generation. */
  final boolean isNew;

  /** Whether an earlier attempt may have recorded a step. */
  final boolean hasEarlierSteps;

  private ProgressRecord(
      OperationContext operation,
      Claim claim,
      long sentAt,
      Instant createdAt,
      boolean isNew,
      boolean hasEarlierSteps) {
    this.operation = operation;
    this.claim = claim;
    this.lease = operation.client.getLeaseRenewer().startRenewing(claim, sentAt, () -> {});
    this.createdAt = createdAt;
    this.isNew = isNew;
    this.hasEarlierSteps = hasEarlierSteps;
  }

  /** Returns how long a record is stored if its operation has {@code ttl}; null for no expiry. */
  static @Nullable Duration getRetention(@Nullable Duration ttl) {
    return ttl == null ? null : ttl.plus(GRACE_PERIOD);
  }

  /** Returns how long a step is stored while its operation has no final outcome. */
  static @Nullable Duration getStepRetention(OperationSettings parent) {
    return parent.isHold() ? null : getRetention(parent.ttl);
  }

  /**
   * Whether the operation's TTL has passed since a progress or step record was last written.
   *
   * @param parentAbsent whether the operation has no record of an earlier attempt
   */
  static boolean isExpired(StoredRecord record, boolean parentAbsent) {
    Duration threshold = parentAbsent ? GRACE_PERIOD.plus(MAX_EXPIRY_DELAY) : GRACE_PERIOD;
    return record.expiresIn() != null && record.expiresIn().compareTo(threshold) <= 0;
  }

  /**
   * Whether {@code parent} is the record under which {@code progress} was created. Attempts that
   * fail before their first step extend the parent's TTL only.
   */
  static boolean belongsTo(StoredRecord progress, StoredRecord parent, @Nullable Duration ttl) {
    Duration skew =
        ttl == null ? MAX_CLOCK_SKEW : Collections.min(List.of(ttl.dividedBy(2), MAX_CLOCK_SKEW));
    return !parent.createdAt().isAfter(progress.createdAt().plus(skew));
  }

  /**
   * Creates the record for the attempt {@code parent}, or continues that of an earlier attempt.
   *
   * @throws dev.idempotency.RequestMismatchException if the steps belong to another request
   */
  static ProgressRecord open(OperationContext operation, OwnedClaim parent) {
    RecordId id = StepIds.createProgressId(parent.claim().id());
    operation.checkStoreSupportsLeases();
    operation.checkLeaseScope(id);
    OperationSettings settings = operation.settings;
    Duration ttl =
        settings.isHold() || settings.ttl == null ? null : settings.ttl.plus(settings.lease);
    for (int i = 0; i < MAX_CLAIM_COUNT; i++) {
      Claim claim =
          createClaim(
              id,
              parent.claim().requestHash(),
              OwnerTokens.generateToken(),
              settings.lease,
              getRetention(ttl));
      long sentAt = System.nanoTime();
      ClaimResult result = sendClaim(operation, claim);
      if (result instanceof ClaimResult.Won) {
        return new ProgressRecord(operation, claim, sentAt, Instant.now(), true, false);
      }
      if (DuplicateResolver.classify(claim, result, false)
          instanceof KeyState.Failed(RuntimeException failure)) {
        throw failure;
      }
      ProgressRecord resumed = resumeOrDelete(operation, parent, claim);
      if (resumed != null) {
        return resumed;
      }
    }
    throw DuplicateWaiter.createInProgress(parent.request(), "has steps that another call locks");
  }

  /** Bypasses the release of unconfirmed claims, because a retry may already use the record. */
  private static ClaimResult sendClaim(OperationContext operation, Claim claim) {
    List<Claim> claims = new ArrayList<>(List.of(claim));
    if (!operation.steps.markerWritten) {
      RecordId marker = StepIds.createMarkerId(operation.settings.name);
      claims.add(createClaim(marker, new byte[32], claim.owner(), MIN_DURATION, null));
    }
    List<ClaimResult> results = send(operation, claim.id(), "claim", store -> store::claim, claims);
    if (results.getLast() instanceof ClaimResult.Won
        || results.getLast() instanceof ClaimResult.Found) {
      operation.steps.markerWritten = true;
    }
    return results.getFirst();
  }

  /** Returns null if the record is absent or was deleted, so that the next claim can create it. */
  private static @Nullable ProgressRecord resumeOrDelete(
      OperationContext operation, OwnedClaim parent, Claim claim) {
    RecordId id = claim.id();
    List<Optional<StoredRecord>> records =
        send(operation, id, "find", store -> store::find, List.of(id, parent.claim().id()));
    StoredRecord progress = records.getFirst().orElse(null);
    if (progress == null || progress.status() != RecordStatus.HELD) {
      return null;
    }
    IdempotentRequest request = parent.request();
    boolean live =
        (!isExpired(progress, parent.attempt() == 1)
                && !isOrphaned(operation, parent, progress, records.getLast().orElse(null)))
            || hasLiveStep(operation, parent, progress);
    boolean parentHasLaterExpiry =
        parent.attempt() > 1
            && request.matches(progress.requestHash())
            && records
                .getLast()
                .filter(record -> belongsTo(progress, record, operation.settings.ttl))
                .isPresent();
    if (!live && !parentHasLaterExpiry) {
      requireOwnership(parent, records.getLast().orElse(null));
      send(operation, id, "complete", store -> store::complete, List.of(toDeletion(id, progress)));
      return null;
    }
    DuplicateResolver.checkSameRequest(request, progress.requestHash());
    Claim renewal =
        createClaim(
            id,
            progress.requestHash(),
            progress.owner(),
            operation.settings.lease,
            progress.expiresIn() == null ? null : claim.ttl());
    long sentAt = System.nanoTime();
    return renew(operation, renewal) == Ack.DONE
        ? new ProgressRecord(
            operation, renewal, sentAt, progress.createdAt(), false, live || parent.resumed())
        : null;
  }

  /** A stale attempt would take the record of its successor for one that has expired. */
  private static void requireOwnership(OwnedClaim parent, @Nullable StoredRecord parentRecord) {
    if (parent.lease() != null
        && (parentRecord == null || parentRecord.owner() != parent.claim().owner())) {
      throw new LeaseLostException(
          "This attempt has lost its claim on %s, so it starts no step. Retry the call."
              .formatted(parent.claim().id()));
    }
  }

  /**
   * Whether {@code progress} remains from a {@code HOLD} call that has completed and expired. The
   * record of such a call expires only after {@code progress} was deleted or given an expiry,
   * unless a step is held or the JVM crashed in between.
   */
  private static boolean isOrphaned(
      OperationContext operation,
      OwnedClaim parent,
      StoredRecord progress,
      @Nullable StoredRecord parentRecord) {
    Duration ttl = operation.settings.ttl;
    if (!operation.settings.isHold() || ttl == null || progress.expiresIn() != null) {
      return false;
    }
    return parent.attempt() == 1
        || (!parent.resumed() && parentRecord != null && !belongsTo(progress, parentRecord, ttl));
  }

  /** Whether a step is held. If its attempt crashed, {@code progress} still has an expiry. */
  static boolean hasHeldStep(OperationContext operation, RecordId parent, StoredRecord progress) {
    return !listStepIds(operation, parent, progress, true).isEmpty();
  }

  /**
   * Whether a step is held, or was recorded within the operation's TTL. An attempt that has lost
   * the key may have called {@link #expire} after its successor recorded that step.
   */
  private static boolean hasLiveStep(
      OperationContext operation, OwnedClaim parent, StoredRecord progress) {
    RecordId id = parent.claim().id();
    if (operation.settings.isHold()) {
      return hasHeldStep(operation, id, progress); // Its steps have no expiry to compare.
    }
    List<RecordId> steps = listStepIds(operation, id, progress, false);
    return !steps.isEmpty()
        && StoreClient.partition(steps).stream()
            .flatMap(ids -> send(operation, id, "find", store -> store::find, ids).stream())
            .flatMap(Optional::stream)
            .anyMatch(step ->
                step.status() != RecordStatus.RELEASED && !isExpired(step, parent.attempt() == 1));
  }

  /** Returns the steps in the generation of {@code progress}. This scans the store. */
  static List<RecordId> listStepIds(
      OperationContext operation, RecordId parent, StoredRecord progress, boolean heldOnly) {
    String scope = StepIds.createStepScope(progress.owner());
    try {
      return operation
          .client
          .getStore()
          .list(StepIds.createStepOperation(parent), heldOnly, Integer.MAX_VALUE)
          .stream()
          .filter(step -> step.scope().equals(scope))
          .toList();
    } catch (RuntimeException e) {
      throw StoreExceptions.translate(parent, e);
    }
  }

  Lease getLease() {
    return lease;
  }

  long getGeneration() {
    return claim.owner();
  }

  /** Returns the request hash of every step in this generation. */
  byte[] getRequestHash() {
    return claim.requestHash();
  }

  /**
   * Deletes the record, which makes the steps unreachable. The {@code steps} completions then only
   * reclaim space, so the caller waits for them only if a crash would leave steps without expiry.
   */
  void close(List<Completion> steps) {
    operation.client.getLeaseRenewer().stopRenewing(lease);
    List<Completion> completions = new ArrayList<>();
    completions.add(Outcome.RELEASED.toCompletion(claim.id(), claim.owner(), MIN_DURATION));
    boolean stepsExpire = getStepRetention(operation.settings) != null;
    if (!stepsExpire) {
      completions.addAll(steps);
    }
    if (operation.client.complete(completions).getFirst() == Ack.AGAIN) {
      operation.client.getClaimReleases().add(claim);
    }
    if (stepsExpire) {
      operation.client.completeInBackground(steps);
    }
  }

  /**
   * Ends the lease, and keeps the record for a retry.
   *
   * @param held whether an operator must act first, so that nothing may expire
   */
  void stop(List<RecordId> steps, boolean held) {
    operation.client.getLeaseRenewer().stopRenewing(lease);
    boolean expiryDisabled = claim.ttl() == null && !operation.settings.isHold();
    Duration retention = held || expiryDisabled ? null : getRetention(operation.settings.ttl);
    setRetention(operation, claim.id(), claim.owner(), claim.requestHash(), retention);
    boolean stepsExpire = getStepRetention(operation.settings) != null;
    if (stepsExpire && (held || createdAt.plus(STEP_REFRESH_AGE).isBefore(Instant.now()))) {
      setStepRetention(operation, steps, retention);
    }
  }

  /**
   * Marks a record without steps as expired, which frees the key for another request. It is not
   * deleted, because an attempt that has taken over from this one may be using it.
   */
  void expire() {
    operation.client.getLeaseRenewer().stopRenewing(lease);
    setRetention(
        operation, claim.id(), claim.owner(), claim.requestHash(), GRACE_PERIOD.minusHours(1));
  }

  /** Ends the lease of a progress record, and stores it for {@code retention} from now. */
  static void setRetention(
      OperationContext operation,
      RecordId id,
      long generation,
      byte[] requestHash,
      @Nullable Duration retention) {
    renew(operation, createClaim(id, requestHash, generation, MIN_DURATION, retention));
  }

  private static Ack renew(OperationContext operation, Claim claim) {
    try {
      return operation.renewals.renew(claim);
    } catch (RuntimeException e) {
      throw StoreExceptions.translate(claim.id(), e);
    }
  }

  /** Stores the final records among {@code steps} for {@code retention} from now. */
  static void setStepRetention(
      OperationContext operation, List<RecordId> steps, @Nullable Duration retention) {
    if (steps.isEmpty()) {
      return;
    }
    for (List<RecordId> ids : StoreClient.partition(steps)) {
      List<Optional<StoredRecord>> records =
          send(operation, ids.getFirst(), "find", store -> store::find, ids);
      List<Completion> updates = new ArrayList<>();
      for (int i = 0; i < ids.size(); i++) {
        StoredRecord step = records.get(i).orElse(null);
        if (step != null && step.status().isFinal()) {
          updates.add(
              new Completion(ids.get(i), step.owner(), step.status(), step.outcome(), retention));
        }
      }
      if (!updates.isEmpty()) {
        operation.client.complete(updates);
      }
    }
  }

  static Completion toDeletion(RecordId id, StoredRecord record) {
    return Outcome.RELEASED.toCompletion(id, record.owner(), MIN_DURATION);
  }

  /** No claim takes over a record with the status {@code HELD}. */
  private static Claim createClaim(
      RecordId id, byte[] requestHash, long owner, Duration lease, @Nullable Duration retention) {
    return new Claim(id, requestHash, owner, RecordStatus.HELD, lease, retention, null);
  }

  private static <I, R> List<R> send(
      OperationContext operation,
      RecordId id,
      String requestType,
      Function<IdempotencyStore, Function<List<I>, List<R>>> method,
      List<I> items) {
    try {
      return operation.client.invokeTimed(
          requestType, method.apply(operation.client.getStore()), items);
    } catch (RuntimeException e) {
      throw StoreExceptions.translate(id, e);
    }
  }
}
