package dev.idempotency.internal.execution;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.idempotency.internal.digest.Sha256;
import dev.idempotency.internal.execution.ClaimSender.TransactionState;
import dev.idempotency.internal.request.IdempotentRequest;
import dev.idempotency.spi.RecordId;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Claims the version 1 ids of calls that have one, before their own ids.
 *
 * <p>If a version 1 instance has a record at that id, the call continues with that record.
 * Otherwise the call holds the id with a marker: a record that follows the status of the call's own
 * record, and whose hash is a mismatch for every request of a version 1 instance.
 */
final class Version1Markers {

  /** Part of the stored format. */
  private static final byte[] HASH = Sha256.start().digest("idempotency.marker".getBytes(UTF_8));

  private Version1Markers() {}

  static boolean isMarker(byte[] requestHash) {
    return Arrays.equals(requestHash, HASH);
  }

  private static IdempotentRequest createRequest(RecordId version1Id) {
    return new IdempotentRequest(version1Id, HASH, List::of, _ -> false);
  }

  /** Claims the markers of {@code acquisitions}, and then the keys that are still claimable. */
  static TransactionState claimWithMarkers(ClaimSender sender, List<Acquisition> acquisitions) {
    if (sender instanceof ClaimSender.Leased(OperationContext operation)
        && acquisitions.size() == 1) {
      findVersion1Record(operation, acquisitions.getFirst());
    }
    Map<Acquisition, Acquisition> markerByCall = new LinkedHashMap<>();
    for (Acquisition call : Acquisition.selectClaimable(acquisitions)) {
      RecordId version1Id = call.getRequest().version1Id();
      if (version1Id != null) {
        markerByCall.put(call, call.createCompanion(createRequest(version1Id)));
      }
    }
    TransactionState state = TransactionState.USABLE;
    // Under HOLD, a stopped marker is released first, and is then claimable again.
    for (List<Acquisition> markers = List.copyOf(markerByCall.values());
        !markers.isEmpty();
        markers = Acquisition.selectClaimable(markers)) {
      state = sender.claim(markers);
    }
    markerByCall.forEach(Version1Markers::applyMarkerState);
    List<Acquisition> claimable = Acquisition.selectClaimable(acquisitions);
    return state == TransactionState.ROLLBACK_ONLY || claimable.isEmpty()
        ? state
        : sender.claim(claimable);
  }

  /**
   * Continues with the version 1 record if there is one. A marker would overwrite a released one,
   * whose attempt may have derived keys from its id.
   */
  private static void findVersion1Record(OperationContext operation, Acquisition call) {
    IdempotentRequest request = call.getRequest();
    try {
      operation
          .client
          .find(requireNonNull(request.version1Id()))
          .filter(record -> !isMarker(record.requestHash()))
          .ifPresent(_ -> call.switchToVersion1Id());
    } catch (RuntimeException e) {
      call.fail(StoreExceptions.translate(request.id(), e));
    }
  }

  /** The call stays claimable if the marker is owned, or is that of an attempt that has ended. */
  private static void applyMarkerState(Acquisition call, Acquisition marker) {
    switch (marker.getState()) {
      case KeyState.Owned(OwnedClaim claim) -> call.setMarker(claim);
      case KeyState.Recorded(RecordSnapshot record) -> {
        if (!isMarker(record.requestHash())) {
          call.switchToVersion1Id();
        }
      }
      case KeyState.RunningRemotely running -> {
        if (isMarker(running.record().requestHash())) {
          call.setClaimState(running.forRequest(call.getRequest()));
        } else {
          call.switchToVersion1Id();
        }
      }
      default -> call.setClaimState(marker.getState());
    }
  }
}
