package dev.idempotency.mongodb;

import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.PermanentStoreException;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoredRecord;
import java.time.Duration;
import java.time.Instant;
import org.bson.BSONException;
import org.bson.BsonBinary;
import org.bson.BsonBoolean;
import org.bson.BsonDateTime;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonInt64;
import org.bson.BsonNull;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/**
 * A record's document as read with {@link #PROJECTION}, and the fields that each write sets. The
 * server sets {@code createdAt}, {@code leaseUntil} and {@code expiresAt} from its own clock.
 */
record RecordDocument(RecordId id, BsonDocument fields) {

  /** Adds the server's time, against which the lease and the expiry are evaluated. */
  static final BsonDocument PROJECTION =
      BsonDocument.parse(
          """
          {requestHash: 1, status: 1, owner: 1, attempt: 1, version: 1, tookOver: 1, resumed: 1,
           createdAt: 1, leaseUntil: 1, expiresAt: 1, traceId: 1, outcome: 1, now: "$$NOW"}\
          """);

  private static final BsonBinary NO_OUTCOME = new BsonBinary(new byte[0]);
  private static final int REQUEST_HASH_BYTES = 32;

  /** Binary, so that no collation applies to it. */
  static BsonBinary toDocumentId(RecordId id) {
    return new BsonBinary(id.digest());
  }

  static RecordId toRecordId(BsonDocument document) {
    return new RecordId(
        document.getString("operation").getValue(),
        document.getString("scope").getValue(),
        document.getString("key").getValue());
  }

  static BsonDocument createFirstAttemptFields(Claim claim, long version) {
    return createClaimFields(claim, 1, version)
        .append("operation", new BsonString(claim.id().operation()))
        .append("scope", new BsonString(claim.id().scope()))
        .append("key", new BsonString(claim.id().key()))
        .append(
            "traceId", claim.traceId() == null ? BsonNull.VALUE : new BsonString(claim.traceId()));
  }

  /** Stores the flags of {@code result}, so that a resent claim reports them too. */
  static BsonDocument createTakeoverFields(Claim claim, ClaimResult.Won result, long version) {
    BsonDocument claimFields =
        result.attempt() == 1
            ? createFirstAttemptFields(claim, version)
            : createClaimFields(claim, result.attempt(), version);
    return claimFields
        .append("tookOver", BsonBoolean.valueOf(result.tookOver()))
        .append("resumed", BsonBoolean.valueOf(result.resumed()));
  }

  private static BsonDocument createClaimFields(Claim claim, int attempt, long version) {
    return createVersionField(version)
        .append("requestHash", new BsonBinary(claim.requestHash()))
        .append("status", new BsonString(claim.status().name()))
        .append("owner", new BsonInt64(claim.owner()))
        .append("attempt", new BsonInt32(attempt))
        .append("outcome", NO_OUTCOME);
  }

  static BsonDocument createCompletionFields(Completion completion, long version) {
    return createVersionField(version)
        .append("status", new BsonString(completion.status().name()))
        .append("outcome", new BsonBinary(completion.outcome()));
  }

  static BsonDocument createVersionField(long version) {
    return new BsonDocument("version", new BsonInt64(version));
  }

  BsonValue getVersion() {
    return fields.get("version", BsonNull.VALUE);
  }

  boolean hasVersion(long version) {
    return new BsonInt64(version).equals(getVersion());
  }

  boolean hasOwner(long owner) {
    return new BsonInt64(owner).equals(fields.get("owner"));
  }

  /** Whether the latest write is {@code claim}, from the request with {@code version}. */
  boolean isClaimedBy(Claim claim, long version) {
    return hasOwner(claim.owner()) && hasVersion(version);
  }

  boolean isCompleted() {
    return !fields.isDateTime("leaseUntil");
  }

  boolean hasLiveLease() {
    return fields.get("leaseUntil") instanceof BsonDateTime leaseUntil
        && leaseUntil.getValue() > getServerMillis();
  }

  boolean isExpired() {
    return fields.get("expiresAt") instanceof BsonDateTime expiresAt
        && expiresAt.getValue() <= getServerMillis();
  }

  /** Whether {@code claim} would write this document. It never writes a corrupt one. */
  boolean yieldsTo(Claim claim) {
    try {
      return isExpired() || toStoredRecord().yieldsTo(claim);
    } catch (PermanentStoreException _) {
      return false;
    }
  }

  private long getServerMillis() {
    return fields.getDateTime("now").getValue();
  }

  /** Returns the result that the record's latest claim had. */
  ClaimResult.Won toWonResult() {
    return new ClaimResult.Won(
        toStoredRecord().attempt(),
        BsonBoolean.TRUE.equals(fields.get("tookOver")),
        BsonBoolean.TRUE.equals(fields.get("resumed")));
  }

  /** Throws {@link PermanentStoreException} if the document is corrupt. */
  StoredRecord toStoredRecord() {
    try {
      byte[] requestHash = fields.getBinary("requestHash").getData();
      if (requestHash.length != REQUEST_HASH_BYTES) {
        throw new IllegalArgumentException("requestHash has " + requestHash.length + " bytes");
      }
      Duration remainingLease = getRemainingTime("leaseUntil");
      return new StoredRecord(
          RecordStatus.valueOf(fields.getString("status").getValue()),
          requestHash,
          fields.getInt64("owner").getValue(),
          fields.getNumber("attempt").intValue(),
          remainingLease != null && remainingLease.isPositive(),
          Instant.ofEpochMilli(fields.getDateTime("createdAt").getValue()),
          getRemainingTime("expiresAt"),
          fields.get("traceId") instanceof BsonString traceId ? traceId.getValue() : null,
          fields.getBinary("outcome").getData());
    } catch (BSONException | IllegalArgumentException e) {
      throw new PermanentStoreException(
          "The document of %s is corrupt: %s. Delete it with Operator.forget."
              .formatted(id, e.getMessage()),
          e);
    }
  }

  private @Nullable Duration getRemainingTime(String field) {
    BsonValue time = fields.get(field, BsonNull.VALUE);
    return time.isNull()
        ? null
        : Duration.ofMillis(time.asDateTime().getValue() - getServerMillis());
  }
}
