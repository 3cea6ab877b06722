package dev.idempotency.mongodb;

import static dev.idempotency.mongodb.MongoFixture.FACTORY;
import static dev.idempotency.mongodb.MongoFixture.SERVER;
import static dev.idempotency.mongodb.MongoFixture.STORE;
import static dev.idempotency.mongodb.MongoFixture.TIMEOUT;
import static dev.idempotency.mongodb.MongoFixture.createClaim;
import static dev.idempotency.mongodb.MongoFixture.createClient;
import static dev.idempotency.mongodb.MongoFixture.createCompletion;
import static dev.idempotency.mongodb.MongoFixture.createId;
import static dev.idempotency.mongodb.MongoFixture.createTransactionalClaim;
import static dev.idempotency.mongodb.MongoFixture.enableFailPoint;
import static dev.idempotency.mongodb.MongoFixture.executeInTransaction;
import static dev.idempotency.mongodb.MongoFixture.failCommands;
import static dev.idempotency.mongodb.MongoFixture.openTransaction;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import com.mongodb.MongoException;
import com.mongodb.TransactionOptions;
import com.mongodb.WriteConcern;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoDatabase;
import dev.idempotency.mongodb.MongoFixture.Cleanup;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.PermanentStoreException;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.TransactionAbortedException;
import dev.idempotency.test.servers.FaultProxy;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.bson.BsonDocument;
import org.bson.Document;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.dao.DataAccessException;
import org.springframework.data.mongodb.MongoTransactionManager;
import org.springframework.data.mongodb.core.MongoTemplate;
import org.springframework.data.mongodb.core.SimpleMongoClientDatabaseFactory;
import org.springframework.transaction.support.TransactionTemplate;

/** Tests the classification of failures, timeouts, and writes that a majority does not have yet. */
class MongoFailureTest {

  private static final ClaimResult WON = new ClaimResult.Won(1);

  private final RecordId id = createId();

  @ParameterizedTest
  @CsvSource({"13, true", "100, true", "10107, false", "189, false", "262, false"})
  void errorIsPermanentOnlyIfNoRetryCanSucceed(int errorCode, boolean permanent) {
    Class<?> expectedType = permanent ? PermanentStoreException.class : MongoException.class;

    try (Cleanup _ = failCommands(errorCode, "aggregate", "findAndModify")) {
      assertThatThrownBy(() -> STORE.claim(List.of(createClaim(id)))).isInstanceOf(expectedType);
      assertThatThrownBy(() -> claimInTransaction(id)).isInstanceOf(expectedType);
    }
  }

  @Test
  void writeConcernErrorFailsClaim() {
    try (Cleanup _ =
        enableFailPoint(
            "failCommand",
            "'alwaysOn'",
            "{failCommands: ['aggregate'], writeConcernError: {code: 64, errmsg: 'not replicated'}}")) {
      assertThatExceptionOfType(MongoException.class)
          .isThrownBy(() -> STORE.claim(List.of(createClaim(id))))
          .withMessageContaining("not replicated");
    }
  }

  @Test
  void writesWaitForMajorityLongerThanForLock() {
    Claim completed = createClaim(createId());
    Claim running = createClaim(createId());
    STORE.claim(List.of(completed, running));
    Claim shortLease = createClaim(id, RecordStatus.HELD, Duration.ofMillis(1));
    CompletableFuture<List<ClaimResult>> claims;
    CompletableFuture<List<Ack>> acks;

    try (Cleanup _ = suspendMajorityCommits()) {
      claims =
          CompletableFuture.supplyAsync(
              () ->
                  STORE.claim(
                      List.of(shortLease, createClaim(createId()), createClaim(running.id()))),
              Thread.ofVirtual()::start);
      acks =
          CompletableFuture.supplyAsync(
              () -> STORE.complete(List.of(createCompletion(completed, RecordStatus.COMPLETED))),
              Thread.ofVirtual()::start);
      await().during(Duration.ofMillis(600)).until(() -> !claims.isDone() && !acks.isDone());
    }

    assertThat(claims.join()).startsWith(WON, WON).last().isInstanceOf(ClaimResult.Found.class);
    assertThat(acks.join()).containsExactly(Ack.DONE);
  }

  @Test
  void recordThatMajorityLacksIsNotReplayed() {
    TransactionTemplate primaryOnly =
        new TransactionTemplate(
            new MongoTransactionManager(
                FACTORY, TransactionOptions.builder().writeConcern(WriteConcern.W1).build()));

    try (Cleanup _ = suspendMajorityCommits()) {
      for (ClaimResult expected : List.of(WON, new ClaimResult.Locked())) {
        List<ClaimResult> results =
            primaryOnly.execute(
                _ -> STORE.join().orElseThrow().claim(List.of(createTransactionalClaim(id))));
        assertThat(results).containsExactly(expected);
      }
      assertThat(STORE.find(List.of(id)).getFirst()).isEmpty();
    }

    await().atMost(TIMEOUT).until(() -> claimInTransaction(id) instanceof ClaimResult.Found);
  }

  @Test
  void writeConflictAbortsTransaction() {
    try (Cleanup _ =
        openTransaction(session -> session.claim(List.of(createTransactionalClaim(id))))) {
      assertThatExceptionOfType(TransactionAbortedException.class)
          .isThrownBy(() -> claimInTransaction(id))
          .satisfies(aborted -> assertThat(aborted.getSerializationFailure()).isNull());
    }
  }

  @Test
  void completionAfterSwallowedErrorThrowsSpringException() {
    MongoTemplate template = new MongoTemplate(FACTORY);
    template.insert(new Document("_id", id.key()), "effect");
    Claim claim = createTransactionalClaim(id);

    assertThatExceptionOfType(TransactionAbortedException.class)
        .isThrownBy(() ->
            executeInTransaction(session -> {
              session.claim(List.of(claim));
              assertThatThrownBy(() -> template.insert(new Document("_id", id.key()), "effect"))
                  .hasMessageContaining("duplicate key");
              return session.complete(List.of(createCompletion(claim, RecordStatus.COMPLETED)));
            }))
        .satisfies(aborted ->
            assertThat(aborted.getSerializationFailure()).isInstanceOf(DataAccessException.class));

    assertThat(STORE.find(List.of(id)).getFirst()).isEmpty();
  }

  @Test
  void unresponsiveServerFailsRequestAtTimeoutAndKeepsInterruptFlag() {
    try (FaultProxy proxy = FaultProxy.start(SERVER);
        MongoClient client = createClient(proxy.port(), "");
        MongoStore store =
            MongoStore.builder(new SimpleMongoClientDatabaseFactory(client, "test"))
                .timeout(Duration.ofMillis(300))
                .build()) {
      proxy.bufferTraffic();
      Thread.currentThread().interrupt();

      Throwable failure = catchThrowable(() -> store.claim(List.of(createClaim(id))));

      boolean interrupted = Thread.interrupted();
      proxy.resumeTraffic();
      assertThat(interrupted).isTrue();
      assertThat(failure).isInstanceOf(IllegalStateException.class).hasMessageContaining("300 ms");
    }
  }

  @Test
  void exhaustedApplicationPoolDelaysNoLeasedRequest() {
    RecordId locked = createId();
    Claim claim = createClaim(id);
    try (MongoClient client = createClient(SERVER.port(), "&maxPoolSize=1");
        MongoStore store =
            MongoStore.builder(new SimpleMongoClientDatabaseFactory(client, "test"))
                .timeout(TIMEOUT)
                .build();
        Cleanup _ =
            openTransaction(session -> session.claim(List.of(createTransactionalClaim(locked))))) {
      // This insert keeps the pool's only connection until the transaction ends.
      var _ =
          CompletableFuture.runAsync(
              () ->
                  client
                      .getDatabase("test")
                      .getCollection(store.getCollectionName(), BsonDocument.class)
                      .insertOne(MongoFixture.createIdFilter(locked)),
              Thread.ofVirtual()::start);
      MongoDatabase probe = client.getDatabase("test").withTimeout(500, TimeUnit.MILLISECONDS);
      await()
          .atMost(TIMEOUT)
          .until(() -> catchThrowable(() -> probe.runCommand(new Document("ping", 1))) != null);

      assertThat(store.claim(List.of(claim))).containsExactly(WON);
      assertThat(store.renew(List.of(claim))).containsExactly(Ack.DONE);
    }
  }

  @Test
  void clientOptionsDoNotWeakenOrBreakRequests() {
    try (MongoClient client =
            createClient(SERVER.port(), "&timeoutMS=30000&w=0&readPreference=secondary");
        MongoStore store =
            MongoStore.builder(new SimpleMongoClientDatabaseFactory(client, "test"))
                .timeout(TIMEOUT)
                .build();
        Cleanup _ =
            openTransaction(session -> session.claim(List.of(createTransactionalClaim(id))))) {
      assertThat(store.claim(List.of(createClaim(id), createClaim(createId()))))
          .containsExactly(new ClaimResult.Locked(), WON);
    }
  }

  private static ClaimResult claimInTransaction(RecordId id) {
    return executeInTransaction(session -> session.claim(List.of(createTransactionalClaim(id))))
        .getFirst();
  }

  private static Cleanup suspendMajorityCommits() {
    Cleanup failPoint = enableFailPoint("disableSnapshotting", "'alwaysOn'", "{}");
    return () -> {
      failPoint.close();
      // The majority's snapshot advances only with a further write.
      MongoFixture.DATABASE.getCollection("effect").insertOne(new Document());
    };
  }
}
