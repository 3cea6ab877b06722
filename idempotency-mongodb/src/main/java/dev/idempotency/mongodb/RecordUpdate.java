package dev.idempotency.mongodb;

import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.RecordId;
import java.time.Duration;
import org.bson.BsonDocument;
import org.bson.BsonInt64;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/**
 * A compare-and-set on one record, which also restarts its lease and its TTL.
 *
 * @param expectedValue the owner token or the version that the record must have
 */
record RecordUpdate(
    RecordId id,
    BsonValue expectedValue,
    BsonDocument fields,
    @Nullable Duration lease,
    @Nullable Duration ttl,
    boolean resetsCreatedAt) {

  static RecordUpdate forTakeover(
      Claim claim, RecordDocument replaced, ClaimResult.Won result, long version) {
    BsonDocument fields = RecordDocument.createTakeoverFields(claim, result, version);
    return new RecordUpdate(
        claim.id(),
        replaced.getVersion(),
        fields,
        claim.lease(),
        claim.ttl(),
        result.attempt() == 1);
  }

  static RecordUpdate forRenewal(Claim claim, long version) {
    BsonDocument fields = RecordDocument.createVersionField(version);
    return new RecordUpdate(
        claim.id(), new BsonInt64(claim.owner()), fields, claim.lease(), claim.ttl(), false);
  }

  static RecordUpdate forCompletion(Completion completion, long version) {
    BsonDocument fields = RecordDocument.createCompletionFields(completion, version);
    return new RecordUpdate(
        completion.id(), new BsonInt64(completion.owner()), fields, null, completion.ttl(), false);
  }
}
