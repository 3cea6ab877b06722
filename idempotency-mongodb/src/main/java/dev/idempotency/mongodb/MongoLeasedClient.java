package dev.idempotency.mongodb;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.mongodb.MongoCommandException;
import com.mongodb.MongoException;
import com.mongodb.ReadConcern;
import com.mongodb.client.FindIterable;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.Collation;
import com.mongodb.client.model.Projections;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.StoreCapabilities;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.stream.Gatherers;
import org.bson.BsonDocument;
import org.bson.BsonInt64;
import org.bson.BsonString;

/**
 * Sends requests outside a transaction, with majority writes.
 *
 * <p>Such a write waits for a transaction that has written the same document, and so would stall
 * the other items of its list. Each write therefore has a short {@code maxTimeMS}, after which the
 * items are sent again in parts, and finally one by one.
 */
final class MongoLeasedClient {

  private static final BsonDocument WRITE_CONCERN = BsonDocument.parse("{w: 'majority', j: true}");
  private static final BsonDocument HELD_FILTER =
      BsonDocument.parse("{status: 'HELD', expiresAt: null}");
  private static final Collation BINARY_COLLATION = Collation.builder().locale("simple").build();

  private static final long LOCK_WAIT_MILLIS = 200;

  /** Extends the time limit of a write by a millisecond, as each item does. */
  private static final int BYTES_PER_MILLISECOND = 10_000;

  /** A longer list may merely have been slow, so it is first split into lists of this size. */
  private static final int SHORT_LIST_SIZE = 32;

  /** Keeps the items that are in progress below the driver's default pool size of 100. */
  private static final int SHORT_LIST_CONCURRENCY = 2;

  private static final Duration MIN_SCAN_TIMEOUT = Duration.ofMinutes(5);

  private final MongoDatabase database;
  private final MongoCollection<BsonDocument> collection;
  private final MongoCommands commands;
  private final Duration timeout;
  private final MongoRequestExecutor executor;

  MongoLeasedClient(
      MongoDatabase database,
      MongoCommands commands,
      MongoRequestExecutor executor,
      Duration timeout) {
    // With a timeoutMS other than 0, the driver would add a second maxTimeMS to each command.
    this.database =
        database.getTimeout(MILLISECONDS) == null
            ? database
            : database.withTimeout(0, MILLISECONDS);
    this.collection = this.database.getCollection(commands.collectionName(), BsonDocument.class);
    this.commands = commands;
    this.executor = executor;
    this.timeout = timeout;
  }

  List<ClaimResult> claim(List<Claim> claims) {
    long version = generateVersion();
    return writeIsolated(
        claims,
        part ->
            MongoClaimWriter.writeClaims(commands, createRequest(version, part.size(), 0), part),
        (claim, failure) -> resolveFailedClaim(claim, version, failure));
  }

  private ClaimResult resolveFailedClaim(Claim claim, long version, MongoException failure) {
    if (MongoErrors.isCausedByDocument(failure)) {
      return new ClaimResult.Rejected(String.valueOf(failure.getMessage()), false);
    }
    // Locked means that nothing was written, but the time limit may have expired in the
    // replication.
    Request request = new Request(version, timeout.toMillis());
    RecordDocument document = request.read(List.of(claim.id()), ReadConcern.LOCAL).get(claim.id());
    return document != null && (document.isClaimedBy(claim, version) || !document.yieldsTo(claim))
        ? MongoClaimWriter.writeClaims(commands, request, List.of(claim)).getFirst()
        : new ClaimResult.Locked();
  }

  List<Ack> complete(List<Completion> completions) {
    return writeAsOwner(
        completions,
        Completion::id,
        completion -> completion.outcome().length,
        (writer, part) -> writer.complete(part, false));
  }

  List<Ack> renew(List<Claim> claims) {
    return writeAsOwner(claims, Claim::id, _ -> 0, MongoOwnerWriter::renew);
  }

  private <T> List<Ack> writeAsOwner(
      List<T> items,
      Function<T, RecordId> getId,
      ToLongFunction<T> getSize,
      BiFunction<MongoOwnerWriter, List<T>, List<Ack>> write) {
    long version = generateVersion();
    return writeIsolated(
        items,
        part -> {
          Request request =
              createRequest(version, part.size(), part.stream().mapToLong(getSize).sum());
          return write.apply(new MongoOwnerWriter(commands, request), part);
        },
        (item, failure) -> {
          if (MongoErrors.isCausedByDocument(failure)) {
            return Ack.REJECTED;
          }
          // If no transaction can have taken the record over, the server was merely slow.
          Request request = new Request(version, timeout.toMillis());
          RecordId id = getId.apply(item);
          RecordDocument document = request.read(List.of(id), ReadConcern.LOCAL).get(id);
          return document != null && document.hasLiveLease()
              ? write.apply(new MongoOwnerWriter(commands, request), List.of(item)).getFirst()
              : Ack.AGAIN;
        });
  }

  private static long generateVersion() {
    return ThreadLocalRandom.current().nextLong();
  }

  /**
   * Leaves at least half of the timeout for resending the items. A list that is longer than those
   * of merged calls gets all of it, because its many parts would overload a server that is slow.
   */
  private Request createRequest(long version, int itemCount, long outcomeBytes) {
    if (itemCount > StoreCapabilities.BATCHED.maxBatchSize()) {
      return new Request(version, timeout.toMillis());
    }
    long maxTimeMillis = LOCK_WAIT_MILLIS + itemCount + outcomeBytes / BYTES_PER_MILLISECOND;
    return new Request(version, Math.min(maxTimeMillis, Math.ceilDiv(timeout.toMillis(), 2)));
  }

  private <T, R> List<R> writeIsolated(
      List<T> items,
      Function<List<T>, List<R>> write,
      BiFunction<T, MongoException, R> onItemFailure) {
    return executor.execute(timeout, () -> writeOrSplit(items, write, onItemFailure));
  }

  /** Writes {@code items} together, or in parts if one of them is locked or invalid. */
  private static <T, R> List<R> writeOrSplit(
      List<T> items,
      Function<List<T>, List<R>> write,
      BiFunction<T, MongoException, R> onItemFailure) {
    try {
      return write.apply(items);
    } catch (MongoException e) {
      if (!MongoErrors.isTimeLimitExpired(e) && !MongoErrors.isCausedByDocument(e)) {
        throw e;
      }
      if (items.size() == 1) {
        return List.of(onItemFailure.apply(items.getFirst(), e));
      }
      boolean isLong = items.size() > SHORT_LIST_SIZE;
      return items.stream()
          .gather(Gatherers.windowFixed(isLong ? SHORT_LIST_SIZE : 1))
          .gather(
              Gatherers.mapConcurrent(
                  isLong ? SHORT_LIST_CONCURRENCY : SHORT_LIST_SIZE,
                  part -> writeOrSplit(part, write, onItemFailure)))
          .flatMap(List::stream)
          .toList();
    }
  }

  /** Reads documents that a majority has, including expired ones. */
  Map<RecordId, RecordDocument> read(List<RecordId> ids) {
    return executor.execute(
        timeout, () -> new Request(0, timeout.toMillis()).read(ids, ReadConcern.MAJORITY));
  }

  /** Sends {@code command}, which may wait for a lock until the timeout. */
  BsonDocument write(BsonDocument command) {
    return executor.execute(
        timeout, () -> MongoErrors.requireSuccess(sendWrite(command, timeout.toMillis())));
  }

  /** Scans the collection, since an index on {@code operation} would slow down each claim. */
  List<RecordId> list(String operation, boolean heldOnly, int limit) {
    if (limit < 1) {
      return new ArrayList<>(); // The server takes 0 as no limit.
    }
    BsonDocument filter =
        new BsonDocument("operation", new BsonString(operation))
            .append("$expr", MongoCommands.IS_UNEXPIRED);
    if (heldOnly) {
      filter.putAll(HELD_FILTER);
    }
    Duration scanTimeout = Collections.max(List.of(timeout, MIN_SCAN_TIMEOUT));
    return executor.execute(
        scanTimeout,
        () ->
            collection
                .withReadConcern(ReadConcern.MAJORITY)
                .find(filter)
                .collation(BINARY_COLLATION)
                .projection(Projections.include("operation", "scope", "key"))
                .limit(limit)
                .maxTime(scanTimeout.toMillis(), MILLISECONDS)
                .map(RecordDocument::toRecordId)
                .into(new ArrayList<>()));
  }

  private BsonDocument sendWrite(BsonDocument command, long maxTimeMillis) {
    command.append("writeConcern", WRITE_CONCERN).append("maxTimeMS", new BsonInt64(maxTimeMillis));
    try {
      return database.runCommand(command, BsonDocument.class);
    } catch (MongoCommandException e) {
      if (!MongoErrors.isDuplicateKey(e.getResponse())) {
        throw e;
      }
      return e.getResponse(); // The other inserts have succeeded, and the write concern applies.
    }
  }

  private final class Request implements MongoRequest {

    private final long version;
    private final long maxTimeMillis;

    Request(long version, long maxTimeMillis) {
      this.version = version;
      this.maxTimeMillis = maxTimeMillis;
    }

    @Override
    public long getVersion() {
      return version;
    }

    @Override
    public boolean isTransactional() {
      return false;
    }

    /** The time limit includes the replication, for which the command is sent again. */
    @Override
    public BsonDocument write(BsonDocument command) {
      BsonDocument reply = sendWrite(command, maxTimeMillis);
      if (MongoErrors.isReplicationPending(reply)) {
        reply = sendWrite(command, timeout.toMillis());
      }
      return MongoErrors.requireSuccess(reply);
    }

    @Override
    public FindIterable<BsonDocument> find(BsonDocument filter, ReadConcern readConcern) {
      return collection
          .withReadConcern(readConcern)
          .find(filter)
          .maxTime(timeout.toMillis(), MILLISECONDS);
    }

    /** Outside a transaction, the documents are read from the majority's snapshot. */
    @Override
    public List<RecordId> findUnreplicated(List<RecordDocument> documents) {
      return List.of();
    }
  }
}
