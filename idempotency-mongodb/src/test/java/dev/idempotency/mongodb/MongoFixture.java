package dev.idempotency.mongodb;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.TransactionalStore.Session;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Function;
import org.bson.BsonDocument;
import org.springframework.data.mongodb.MongoDatabaseFactory;
import org.springframework.data.mongodb.MongoTransactionManager;
import org.springframework.data.mongodb.core.SimpleMongoClientDatabaseFactory;
import org.springframework.transaction.support.TransactionTemplate;

/** One server with fail points, one client and one store, shared by the module's tests. */
final class MongoFixture {

  static final Duration TIMEOUT = Duration.ofSeconds(30);
  static final Duration LONG_DURATION = Duration.ofMinutes(10);

  static final Server SERVER =
      Server.start(
          ServerKind.MONGODB,
          "--setParameter=enableTestCommands=1",
          "--setParameter=ttlMonitorSleepSecs=1");

  static final MongoClient CLIENT = createClient(SERVER.port(), "");
  static final MongoDatabase DATABASE = CLIENT.getDatabase("test");
  static final MongoDatabaseFactory FACTORY = new SimpleMongoClientDatabaseFactory(CLIENT, "test");
  static final MongoTransactionManager MANAGER = new MongoTransactionManager(FACTORY);
  static final MongoStore STORE = MongoStore.builder(FACTORY).timeout(TIMEOUT).build();

  /** Ends a fail point or a transaction. */
  interface Cleanup extends AutoCloseable {
    @Override
    void close();
  }

  private MongoFixture() {}

  static MongoClient createClient(int port, String options) {
    return MongoClients.create(
        "mongodb://%s:%d/?directConnection=true&serverMonitoringMode=poll%s"
            .formatted(SERVER.host(), port, options));
  }

  static MongoStore createStore(String collectionName) {
    return MongoStore.builder(FACTORY).collectionName(collectionName).timeout(TIMEOUT).build();
  }

  static MongoCollection<BsonDocument> getCollection(MongoStore store) {
    return DATABASE.getCollection(store.getCollectionName(), BsonDocument.class);
  }

  static BsonDocument createIdFilter(RecordId id) {
    return new BsonDocument("_id", RecordDocument.toDocumentId(id));
  }

  static RecordId createId() {
    return new RecordId("test", "", UUID.randomUUID().toString());
  }

  static Claim createClaim(RecordId id) {
    return createClaim(id, RecordStatus.RUNNING, LONG_DURATION);
  }

  static Claim createTransactionalClaim(RecordId id) {
    return createClaim(id, RecordStatus.COMPLETED, null);
  }

  static Claim createClaim(RecordId id, RecordStatus status, Duration lease) {
    long owner = ThreadLocalRandom.current().nextLong();
    return new Claim(id, new byte[32], owner, status, lease, LONG_DURATION, null);
  }

  static Completion createCompletion(Claim claim, RecordStatus status) {
    return new Completion(claim.id(), claim.owner(), status, "done".getBytes(UTF_8), LONG_DURATION);
  }

  static <T> T executeInTransaction(Function<Session, T> work) {
    return new TransactionTemplate(MANAGER).execute(_ -> work.apply(STORE.join().orElseThrow()));
  }

  /** Runs {@code work} in a transaction on another thread, which commits at the clean-up. */
  static Cleanup openTransaction(Function<Session, ?> work) {
    CompletableFuture<Object> written = new CompletableFuture<>();
    CompletableFuture<Void> commitRequested = new CompletableFuture<>();
    CompletableFuture<Void> committed =
        CompletableFuture.runAsync(
            () ->
                executeInTransaction(session -> {
                  written.complete(work.apply(session));
                  return commitRequested.join();
                }),
            Thread.ofPlatform().daemon()::start);
    CompletableFuture.anyOf(written, committed).join();
    return () -> {
      commitRequested.complete(null);
      committed.join();
    };
  }

  static Cleanup enableFailPoint(String name, String mode, String data) {
    runAdminCommand("{configureFailPoint: '%s', mode: %s, data: %s}".formatted(name, mode, data));
    return () -> runAdminCommand("{configureFailPoint: '%s', mode: 'off'}".formatted(name));
  }

  static Cleanup failCommands(int errorCode, String... commands) {
    return enableFailPoint(
        "failCommand",
        "'alwaysOn'",
        "{failCommands: ['%s'], errorCode: %d}"
            .formatted(String.join("', '", commands), errorCode));
  }

  private static void runAdminCommand(String json) {
    CLIENT.getDatabase("admin").runCommand(BsonDocument.parse(json));
  }
}
