package dev.idempotency.mongodb;

import static dev.idempotency.mongodb.RecordDocument.toDocumentId;

import dev.idempotency.spi.Claim;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.RecordId;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;
import org.bson.BsonArray;
import org.bson.BsonBoolean;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonInt64;
import org.bson.BsonNull;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/**
 * Builds the write commands. Updates are pipelines, because only those can compute with the
 * server's clock. Each value is inside a {@code $literal}, so a key that starts with a dollar sign
 * stays text.
 *
 * @param collation the collection's, without which {@code $merge} cannot use its index on the id
 */
record MongoCommands(String collectionName, BsonDocument collation) {

  static final BsonDocument IS_UNEXPIRED =
      BsonDocument.parse("{$gt: [{$ifNull: ['$expiresAt', {$maxKey: 1}]}, '$$NOW']}");

  private static final BsonString NOW = new BsonString("$$NOW");
  private static final BsonString ROOT = new BsonString("$$ROOT");

  /** An upsert starts from a document that has only its id. */
  private static final BsonDocument IS_NEW = BsonDocument.parse("{$eq: ['$$ROOT', {_id: '$_id'}]}");

  private static final BsonDocument HAS_LEASE =
      BsonDocument.parse("{$eq: [{$type: '$leaseUntil'}, 'date']}");

  private static final BsonDocument LISTED_EXPECTED_VALUE =
      BsonDocument.parse("{$arrayElemAt: ['$$expected', {$indexOfArray: ['$$ids', '$_id']}]}");

  private static final BsonArray APPLY_LISTED_UPDATE =
      BsonArray.parse(
          """
          [{$replaceWith: {$let: {
            vars: {item: {$arrayElemAt: ["$$items", {$indexOfArray: ["$$ids", "$_id"]}]}},
            in: {$mergeObjects: ["$$ROOT", "$$item.fields", {
              leaseUntil: {$add: ["$$NOW", "$$item.lease"]},
              expiresAt: {$add: ["$$NOW", "$$item.ttl"]},
              createdAt: {$cond: ["$$item.resetsCreatedAt", "$$NOW", "$createdAt"]}}]}}}}]\
          """);

  /** {@code $add} returns null for a null {@code lease} or {@code ttl}. */
  private static final BsonDocument ADD_TIMES =
      BsonDocument.parse(
          """
          {$replaceWith: {$mergeObjects: ["$fields", {
            leaseUntil: {$add: ["$$NOW", "$lease"]},
            expiresAt: {$add: ["$$NOW", "$ttl"]},
            createdAt: "$$NOW"}]}}\
          """);

  /**
   * Inserts each claim whose record does not exist, and then fails with a duplicate key error if
   * one does. Outside a transaction, this replaces an upsert, which ignores {@code maxTimeMS} while
   * it waits for an uncommitted insert.
   */
  BsonDocument createInserts(List<Claim> claims, Function<Claim, BsonDocument> createFields) {
    BsonArray items =
        toArray(
            claims,
            claim ->
                new BsonDocument(
                        "fields", createFields.apply(claim).append("_id", toDocumentId(claim.id())))
                    .append("lease", toMillis(claim.lease()))
                    .append("ttl", toMillis(claim.ttl())));
    BsonDocument merge =
        new BsonDocument("into", new BsonString(collectionName))
            .append("whenMatched", new BsonString("fail"));
    List<BsonDocument> pipeline =
        List.of(
            new BsonDocument("$documents", toLiteral(items)),
            ADD_TIMES,
            new BsonDocument("$merge", merge));
    return new BsonDocument("aggregate", new BsonInt32(1))
        .append("pipeline", new BsonArray(pipeline))
        .append("collation", collation)
        .append("cursor", new BsonDocument());
  }

  /** Inserts {@code claim} unless its record exists, and returns the existing document. */
  BsonDocument createUpsertAndRead(Claim claim, long version) {
    return new BsonDocument("findAndModify", new BsonString(collectionName))
        .append("query", createIdFilter(claim.id()))
        .append("update", createUpsertPipeline(claim, version))
        .append("upsert", BsonBoolean.TRUE)
        .append("fields", RecordDocument.PROJECTION);
  }

  /** Inserts each claim whose record does not exist. The reply lists them under "upserted". */
  BsonDocument createUpserts(List<Claim> claims, long version) {
    return createUpdate(
        toArray(
            claims,
            claim ->
                createStatement(createIdFilter(claim.id()), createUpsertPipeline(claim, version))
                    .append("upsert", BsonBoolean.TRUE)));
  }

  private static BsonArray createUpsertPipeline(Claim claim, long version) {
    BsonDocument fields = RecordDocument.createFirstAttemptFields(claim, version);
    BsonDocument times = createTimes(claim.lease(), claim.ttl()).append("createdAt", NOW);
    BsonDocument inserted = createOperator("$mergeObjects", ROOT, toLiteral(fields), times);
    return createPipeline(createOperator("$cond", IS_NEW, inserted, ROOT));
  }

  /** Replaces each record that still has the version that was read. */
  BsonDocument createTakeovers(List<RecordUpdate> updates) {
    return createConditionalUpdate(updates, "version", List.of());
  }

  BsonDocument createRenewals(List<Claim> claims, long version) {
    return createConditionalUpdate(
        claims.stream().map(claim -> RecordUpdate.forRenewal(claim, version)).toList(),
        "owner",
        List.of(HAS_LEASE, IS_UNEXPIRED));
  }

  BsonDocument createCompletions(
      List<Completion> completions, long version, boolean includeExpired) {
    return createConditionalUpdate(
        completions.stream().map(each -> RecordUpdate.forCompletion(each, version)).toList(),
        "owner",
        includeExpired ? List.of() : List.of(IS_UNEXPIRED));
  }

  /** Updates each record whose {@code field} has the expected value, if the conditions hold. */
  private BsonDocument createConditionalUpdate(
      List<RecordUpdate> updates, String field, List<BsonDocument> conditions) {
    if (updates.size() > 1) {
      return createMergedUpdate(updates, field, conditions);
    }
    RecordUpdate update = updates.getFirst();
    BsonDocument filter =
        createIdFilter(update.id()).append(field, new BsonDocument("$eq", update.expectedValue()));
    if (!conditions.isEmpty()) {
      filter.append("$expr", new BsonDocument("$and", new BsonArray(conditions)));
    }
    BsonDocument times = createTimes(update.lease(), update.ttl());
    if (update.resetsCreatedAt()) {
      times.append("createdAt", NOW);
    }
    BsonDocument merged = createOperator("$mergeObjects", ROOT, toLiteral(update.fields()), times);
    return createUpdate(List.of(createStatement(filter, createPipeline(merged))));
  }

  /** Returns one statement for all of {@code updates}, which the server parses and plans once. */
  private BsonDocument createMergedUpdate(
      List<RecordUpdate> updates, String field, List<BsonDocument> conditions) {
    BsonArray ids = toArray(updates, update -> toDocumentId(update.id()));
    BsonArray items =
        toArray(
            updates,
            update ->
                new BsonDocument("fields", update.fields())
                    .append("lease", toMillis(update.lease()))
                    .append("ttl", toMillis(update.ttl()))
                    .append("resetsCreatedAt", BsonBoolean.valueOf(update.resetsCreatedAt())));
    BsonDocument actualValue =
        createOperator("$ifNull", new BsonString("$" + field), BsonNull.VALUE);
    BsonArray allConditions = new BsonArray(conditions);
    allConditions.add(createOperator("$eq", actualValue, LISTED_EXPECTED_VALUE));
    BsonDocument filter =
        new BsonDocument("_id", new BsonDocument("$in", ids))
            .append("$expr", new BsonDocument("$and", allConditions));
    BsonDocument statement =
        createStatement(filter, APPLY_LISTED_UPDATE).append("multi", BsonBoolean.TRUE);
    return createUpdate(List.of(statement))
        .append(
            "let",
            new BsonDocument("ids", toLiteral(ids))
                .append("expected", toLiteral(toArray(updates, RecordUpdate::expectedValue)))
                .append("items", toLiteral(items)));
  }

  BsonDocument createDelete(RecordId id) {
    BsonDocument statement =
        new BsonDocument("q", createIdFilter(id)).append("limit", new BsonInt32(1));
    return new BsonDocument("delete", new BsonString(collectionName))
        .append("deletes", new BsonArray(List.of(statement)));
  }

  private BsonDocument createUpdate(List<? extends BsonValue> statements) {
    return new BsonDocument("update", new BsonString(collectionName))
        .append("updates", new BsonArray(statements));
  }

  private static BsonDocument createStatement(BsonDocument filter, BsonArray pipeline) {
    return new BsonDocument("q", filter).append("u", pipeline);
  }

  private static BsonArray createPipeline(BsonDocument replacement) {
    return new BsonArray(List.of(new BsonDocument("$replaceWith", replacement)));
  }

  private static BsonDocument createIdFilter(RecordId id) {
    return new BsonDocument("_id", toDocumentId(id));
  }

  private static BsonDocument createTimes(@Nullable Duration lease, @Nullable Duration ttl) {
    return new BsonDocument("leaseUntil", addToNow(lease)).append("expiresAt", addToNow(ttl));
  }

  private static BsonValue addToNow(@Nullable Duration duration) {
    return duration == null ? BsonNull.VALUE : createOperator("$add", NOW, toMillis(duration));
  }

  private static BsonValue toMillis(@Nullable Duration duration) {
    return duration == null
        ? BsonNull.VALUE
        : new BsonInt64(duration.plusNanos(999_999).toMillis());
  }

  private static BsonDocument createOperator(String name, BsonValue... operands) {
    return new BsonDocument(name, new BsonArray(List.of(operands)));
  }

  private static BsonDocument toLiteral(BsonValue value) {
    return new BsonDocument("$literal", value);
  }

  private static <T> BsonArray toArray(List<T> items, Function<T, BsonValue> mapper) {
    return new BsonArray(items.stream().map(mapper).toList());
  }
}
