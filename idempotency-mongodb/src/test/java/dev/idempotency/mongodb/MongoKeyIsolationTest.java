package dev.idempotency.mongodb;

import static dev.idempotency.mongodb.MongoFixture.DATABASE;
import static dev.idempotency.mongodb.MongoFixture.LONG_DURATION;
import static dev.idempotency.mongodb.MongoFixture.STORE;
import static dev.idempotency.mongodb.MongoFixture.createClaim;
import static dev.idempotency.mongodb.MongoFixture.createCompletion;
import static dev.idempotency.mongodb.MongoFixture.createId;
import static dev.idempotency.mongodb.MongoFixture.createIdFilter;
import static dev.idempotency.mongodb.MongoFixture.createStore;
import static dev.idempotency.mongodb.MongoFixture.createTransactionalClaim;
import static dev.idempotency.mongodb.MongoFixture.getCollection;
import static dev.idempotency.mongodb.MongoFixture.openTransaction;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.awaitility.Awaitility.await;

import dev.idempotency.mongodb.MongoFixture.Cleanup;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.PermanentStoreException;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.bson.BsonDocument;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A locked, corrupt, invalid or oversized record affects only its own item of a list. */
class MongoKeyIsolationTest {

  private static final ClaimResult WON = new ClaimResult.Won(1);

  @Test
  void claimsOfLockedKeysReturnLockedAndOthersWin() {
    List<RecordId> lockedIds = Stream.generate(MongoFixture::createId).limit(32).toList();
    Claim stopped = createClaim(createId());
    STORE.claim(List.of(stopped));
    STORE.complete(List.of(createCompletion(stopped, RecordStatus.RUNNING)));
    List<Claim> claims = new ArrayList<>(List.of(createClaim(createId())));
    lockedIds.forEach(id -> claims.add(createClaim(id)));
    claims.addAll(List.of(createClaim(createId()), createClaim(stopped.id())));

    List<ClaimResult> results;
    try (Cleanup _ =
        openTransaction(session ->
            session.claim(
                lockedIds.stream().map(MongoFixture::createTransactionalClaim).toList()))) {
      results = new ArrayList<>(STORE.claim(claims));
      // On a loaded server, the time limit of a free key can expire too. The engine then retries.
      for (int index : List.of(0, 33, 34)) {
        if (results.get(index) instanceof ClaimResult.Locked) {
          results.set(
              index,
              await()
                  .until(
                      () -> STORE.claim(List.of(claims.get(index))).getFirst(),
                      result -> !(result instanceof ClaimResult.Locked)));
        }
      }
    }

    assertThat(results.getFirst()).isEqualTo(WON);
    assertThat(results.subList(1, 33)).containsOnly(new ClaimResult.Locked());
    assertThat(results.subList(33, 35)).containsExactly(WON, new ClaimResult.Won(2, false, true));
    assertThat(STORE.find(lockedIds))
        .allMatch(record -> record.orElseThrow().status() == RecordStatus.COMPLETED);
  }

  @Test
  void renewalAndCompletionOfLockedRecordReturnAgainAndOthersAreDone() {
    Claim abandoned = createClaim(createId(), RecordStatus.RUNNING, Duration.ofMillis(1));
    Claim running = createClaim(createId());
    List<Claim> claims = List.of(abandoned, running);
    STORE.claim(claims);
    await().until(() -> !STORE.find(List.of(abandoned.id())).getFirst().orElseThrow().leaseAlive());
    List<Completion> completions =
        claims.stream().map(claim -> createCompletion(claim, RecordStatus.COMPLETED)).toList();

    try (Cleanup _ =
        openTransaction(
            session -> session.claim(List.of(createTransactionalClaim(abandoned.id()))))) {
      assertThat(STORE.renew(claims)).containsExactly(Ack.AGAIN, Ack.DONE);
      assertThat(STORE.complete(completions)).containsExactly(Ack.AGAIN, Ack.DONE);
    }

    assertThat(STORE.complete(completions)).containsExactly(Ack.LOST, Ack.DONE);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "{$set: {status: 'UNKNOWN'}}",
        "{$unset: {status: 1}}",
        "{$set: {owner: 'text'}}",
        "{$set: {expiresAt: 5}}",
        "{$set: {outcome: null}}"
      })
  void corruptRecordIsRejectedAloneAndCanBeDeleted(String corruption) {
    RecordId corrupt = createId();
    STORE.claim(List.of(createClaim(corrupt)));
    getCollection(STORE).updateOne(createIdFilter(corrupt), BsonDocument.parse(corruption));

    List<ClaimResult> results = STORE.claim(List.of(createClaim(corrupt), createClaim(createId())));

    assertThat(results.getFirst()).isInstanceOf(ClaimResult.Rejected.class);
    assertThat(results.getLast()).isEqualTo(WON);
    assertThatExceptionOfType(PermanentStoreException.class)
        .isThrownBy(() -> STORE.find(List.of(corrupt)))
        .withMessageContaining(corrupt.key());
    STORE.delete(corrupt);
    assertThat(STORE.claim(List.of(createClaim(corrupt)))).containsExactly(WON);
  }

  @Test
  void documentThatFailsValidationIsRejectedAlone() {
    DATABASE.runCommand(
        BsonDocument.parse(
            "{create: 'validated', validator: {key: {$ne: 'invalid'}, status: {$ne: 'FAILED'}}}"));
    List<Claim> valid = List.of(createClaim(createId()), createClaim(createId()));
    Claim invalid = createClaim(new RecordId("test", "", "invalid"));

    try (MongoStore store = createStore("validated")) {
      assertThat(store.claim(List.of(valid.getFirst(), invalid, valid.getLast())))
          .map(Object::getClass)
          .map(Class::getSimpleName)
          .containsExactly("Won", "Rejected", "Won");
      assertThat(
              store.complete(
                  List.of(
                      createCompletion(valid.getFirst(), RecordStatus.FAILED),
                      createCompletion(valid.getLast(), RecordStatus.COMPLETED))))
          .containsExactly(Ack.REJECTED, Ack.DONE);
    }
  }

  @Test
  void outcomeOfMaxSizeIsStoredAndLargerOneIsRejectedAlone() {
    int maxBytes = STORE.getCapabilities().maxOutcomeBytes();
    String longText = "\ud83d\ude00".repeat(255);
    Claim largest = createClaim(new RecordId(longText, longText, longText));
    Claim oversized = createClaim(createId());
    Claim small = createClaim(createId());
    STORE.claim(List.of(oversized, small, largest));

    assertThat(
            STORE.complete(
                List.of(
                    createCompletionOfSize(oversized, maxBytes + 1),
                    createCompletionOfSize(small, 0),
                    createCompletionOfSize(largest, maxBytes))))
        .containsExactly(Ack.REJECTED, Ack.DONE, Ack.DONE);

    assertThat(STORE.claim(List.of(createClaim(largest.id()))).getFirst())
        .isInstanceOfSatisfying(
            ClaimResult.Found.class,
            found -> assertThat(found.record().outcome().length).isEqualTo(maxBytes));
  }

  private static Completion createCompletionOfSize(Claim claim, int size) {
    return new Completion(
        claim.id(), claim.owner(), RecordStatus.COMPLETED, new byte[size], LONG_DURATION);
  }

  @Test
  void textThatResemblesAnExpressionIsStoredAsText() {
    RecordId id = new RecordId("$status", "$$NOW", "$$ROOT");
    Claim claim =
        new Claim(id, new byte[32], 1, RecordStatus.RUNNING, LONG_DURATION, null, "$owner");

    assertThat(STORE.claim(List.of(claim))).containsExactly(WON);

    assertThat(STORE.list("$status", false, 10)).containsExactly(id);
    assertThat(STORE.find(List.of(id)).getFirst().orElseThrow().traceId()).isEqualTo("$owner");
  }
}
