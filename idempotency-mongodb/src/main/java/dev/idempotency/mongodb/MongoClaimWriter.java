package dev.idempotency.mongodb;

import static java.util.Objects.requireNonNull;

import com.mongodb.ReadConcern;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.PermanentStoreException;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoredRecord;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonValue;

/**
 * Writes one list of claims: inserts those that have no record, reads the records of the others,
 * and takes over those that yield with a compare-and-set on their version.
 */
final class MongoClaimWriter {

  private record Takeover(Claim claim, RecordUpdate update) {}

  /** A longer list is read first, because each failed insert costs far more than a read. */
  private static final int MAX_BLIND_INSERTS = 256;

  private static final ClaimResult FIRST_ATTEMPT = new ClaimResult.Won(1);
  private static final ClaimResult LOCKED = new ClaimResult.Locked();

  private final MongoCommands commands;
  private final MongoRequest request;
  private final long version;
  private final Map<RecordId, ClaimResult> results = new HashMap<>();
  private final List<Takeover> takeovers = new ArrayList<>();
  private final List<RecordDocument> finalDocuments = new ArrayList<>();

  private MongoClaimWriter(MongoCommands commands, MongoRequest request) {
    this.commands = commands;
    this.request = request;
    this.version = request.getVersion();
  }

  static List<ClaimResult> writeClaims(
      MongoCommands commands, MongoRequest request, List<Claim> claims) {
    return claims.isEmpty() ? List.of() : new MongoClaimWriter(commands, request).write(claims);
  }

  private List<ClaimResult> write(List<Claim> claims) {
    Map<RecordId, RecordDocument> existing =
        request.isTransactional() ? upsertOrRead(claims) : insertOrRead(claims);
    for (Claim claim : claims) {
      RecordDocument document = existing.get(claim.id());
      if (document != null) {
        results.put(claim.id(), applyExistingDocument(claim, document));
      }
    }
    sendTakeovers();
    request.findUnreplicated(finalDocuments).forEach(results::remove);
    // A claim has no result if a concurrent write has changed or deleted its record.
    return claims.stream().map(claim -> results.getOrDefault(claim.id(), LOCKED)).toList();
  }

  private Map<RecordId, RecordDocument> insertOrRead(List<Claim> claims) {
    Map<RecordId, RecordDocument> existing =
        claims.size() > MAX_BLIND_INSERTS ? readDocuments(claims) : new HashMap<>();
    List<Claim> absent = claims.stream().filter(each -> !existing.containsKey(each.id())).toList();
    if (absent.isEmpty()) {
      return existing;
    }
    BsonDocument command =
        commands.createInserts(
            absent, claim -> RecordDocument.createFirstAttemptFields(claim, version));
    if (MongoErrors.isDuplicateKey(request.write(command))) {
      existing.putAll(readDocuments(absent)); // The error names only one of the records.
    } else {
      absent.forEach(claim -> results.put(claim.id(), FIRST_ATTEMPT));
    }
    return existing;
  }

  private Map<RecordId, RecordDocument> readDocuments(List<Claim> claims) {
    return request.read(claims.stream().map(Claim::id).toList(), ReadConcern.MAJORITY);
  }

  /** A duplicate key error would abort the transaction, and an upsert causes none. */
  private Map<RecordId, RecordDocument> upsertOrRead(List<Claim> claims) {
    if (claims.size() > 1) {
      return upsertOrReadAll(claims);
    }
    Claim claim = claims.getFirst();
    BsonDocument reply = request.write(commands.createUpsertAndRead(claim, version));
    if (reply.get("value") instanceof BsonDocument existing) {
      return Map.of(claim.id(), new RecordDocument(claim.id(), existing));
    }
    results.put(claim.id(), FIRST_ATTEMPT);
    return Map.of();
  }

  private Map<RecordId, RecordDocument> upsertOrReadAll(List<Claim> claims) {
    BsonDocument reply = request.write(commands.createUpserts(claims, version));
    for (BsonValue upsert : reply.getArray("upserted", new BsonArray())) {
      results.put(
          claims.get(upsert.asDocument().getNumber("index").intValue()).id(), FIRST_ATTEMPT);
    }
    return request.read(
        claims.stream().map(Claim::id).filter(id -> !results.containsKey(id)).toList(),
        ReadConcern.LOCAL);
  }

  /** Applies the table of {@code IdempotencyStore.claim}. */
  private ClaimResult applyExistingDocument(Claim claim, RecordDocument document) {
    boolean resent = document.hasOwner(claim.owner());
    try {
      if (document.isClaimedBy(claim, version) && !document.isCompleted()) {
        return document.toWonResult(); // This request has written the claim.
      }
      if (document.isExpired()) {
        return addTakeover(claim, document, new ClaimResult.Won(1));
      }
      StoredRecord record = document.toStoredRecord();
      if (resent && record.leaseAlive()) {
        return document.toWonResult();
      }
      if ((resent && document.isCompleted()) || !record.yieldsTo(claim)) {
        if (record.status().isFinal()) {
          finalDocuments.add(document);
        }
        return new ClaimResult.Found(record);
      }
      boolean running = record.status() == RecordStatus.RUNNING;
      boolean completed = document.isCompleted();
      return addTakeover(
          claim,
          document,
          new ClaimResult.Won(record.attempt() + 1, running && !completed, running && completed));
    } catch (PermanentStoreException corrupt) {
      return new ClaimResult.Rejected(requireNonNull(corrupt.getMessage()), false);
    }
  }

  private ClaimResult addTakeover(Claim claim, RecordDocument document, ClaimResult.Won result) {
    takeovers.add(new Takeover(claim, RecordUpdate.forTakeover(claim, document, result, version)));
    return result;
  }

  private void sendTakeovers() {
    if (takeovers.isEmpty()) {
      return;
    }
    List<RecordUpdate> updates = takeovers.stream().map(Takeover::update).toList();
    if (request.write(commands.createTakeovers(updates)).getNumber("n").intValue()
        == takeovers.size()) {
      return;
    }
    List<Claim> claims = takeovers.stream().map(Takeover::claim).toList();
    Map<RecordId, RecordDocument> documents =
        request.read(claims.stream().map(Claim::id).toList(), ReadConcern.LOCAL);
    for (Claim claim : claims) {
      RecordDocument document = documents.get(claim.id());
      if (document == null || !document.isClaimedBy(claim, version)) {
        results.remove(claim.id());
      }
    }
  }
}
