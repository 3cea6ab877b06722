package dev.idempotency.mongodb;

import static dev.idempotency.mongodb.MongoFixture.CLIENT;
import static dev.idempotency.mongodb.MongoFixture.DATABASE;
import static dev.idempotency.mongodb.MongoFixture.FACTORY;
import static dev.idempotency.mongodb.MongoFixture.LONG_DURATION;
import static dev.idempotency.mongodb.MongoFixture.SERVER;
import static dev.idempotency.mongodb.MongoFixture.STORE;
import static dev.idempotency.mongodb.MongoFixture.TIMEOUT;
import static dev.idempotency.mongodb.MongoFixture.createClaim;
import static dev.idempotency.mongodb.MongoFixture.createClient;
import static dev.idempotency.mongodb.MongoFixture.createId;
import static dev.idempotency.mongodb.MongoFixture.createIdFilter;
import static dev.idempotency.mongodb.MongoFixture.createStore;
import static dev.idempotency.mongodb.MongoFixture.createTransactionalClaim;
import static dev.idempotency.mongodb.MongoFixture.failCommands;
import static dev.idempotency.mongodb.MongoFixture.getCollection;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.awaitility.Awaitility.await;

import com.mongodb.ClientSessionOptions;
import com.mongodb.client.ClientSession;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoDatabase;
import dev.idempotency.mongodb.MongoFixture.Cleanup;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.PermanentStoreException;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoreConfigurationException;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.bson.BsonDocument;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.data.mongodb.MongoDatabaseFactory;
import org.springframework.data.mongodb.MongoTransactionManager;
import org.springframework.data.mongodb.core.SimpleMongoClientDatabaseFactory;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * Tests the collection's set-up, the checks of the factory and the server, and the owner marker.
 */
class MongoSetupTest {

  @Test
  void ttlIndexDeletesOnlyExpiredRecords() {
    Claim expired =
        new Claim(
            createId(),
            new byte[32],
            1,
            RecordStatus.RUNNING,
            LONG_DURATION,
            Duration.ofMillis(1),
            null);
    Claim abandoned = createClaim(createId(), RecordStatus.RUNNING, Duration.ofMillis(1));
    Claim held =
        new Claim(createId(), new byte[32], 1, RecordStatus.HELD, Duration.ofMillis(1), null, null);

    STORE.claim(List.of(abandoned, held, expired));

    await()
        .atMost(TIMEOUT)
        .until(() -> getCollection(STORE).countDocuments(createIdFilter(expired.id())) == 0);
    assertThat(STORE.find(List.of(abandoned.id(), held.id()))).allMatch(Optional::isPresent);
  }

  @Test
  void existingIndexNeedsNoPrivilegeAndMissingOneIsNamed() {
    try (Cleanup _ = failCommands(MongoErrors.UNAUTHORIZED, "createIndexes")) {
      assertThatNoException().isThrownBy(() -> createStore(STORE.getCollectionName()).close());
      assertConfigurationError(() -> createStore("missing"), "createIndex({expiresAt: 1}");
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      value = {
        "capped | {create: 'capped', capped: true, size: 4096} | of type 'capped'",
        "view | {create: 'view', viewOn: 'other'} | of type 'view'",
        "unique | {createIndexes: 'unique', indexes: [{key: {key: 1}, name: 'key', unique: true}]} | unique index 'key'",
        "ttl | {createIndexes: 'ttl', indexes: [{key: {createdAt: 1}, name: 'age', expireAfterSeconds: 9}]} | TTL index 'age'"
      })
  void collectionThatCouldLoseRecordsIsRefused(
      String name, String command, String expectedMessage) {
    DATABASE.runCommand(BsonDocument.parse(command));

    assertConfigurationError(() -> createStore(name), expectedMessage);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", " ", "a$b", "system.records", ".records"})
  void invalidCollectionNameIsRefused(String name) {
    assertConfigurationError(() -> createStore(name), "collection-name='" + name + "'");
  }

  @Test
  void firstRegisteredApplicationOwnsCollection() {
    try (MongoStore store = createStore("owned")) {
      assertThat(store.findApplication()).isEmpty();
      assertThat(store.registerApplication("$orders")).isEqualTo("$orders");
      assertThat(store.registerApplication("billing")).isEqualTo("$orders");
      assertThat(store.findApplication()).contains("$orders");
    }
  }

  @Test
  void factoryWithoutDefaultDatabaseNeedsDatabaseName() {
    MongoDatabaseFactory routing =
        new SimpleMongoClientDatabaseFactory(CLIENT, "test") {
          @Override
          public MongoDatabase getMongoDatabase() {
            throw new IllegalStateException("no tenant");
          }
        };
    MongoStore.Builder builder = MongoStore.builder(routing).timeout(TIMEOUT);

    assertConfigurationError(builder::build, "may route by tenant");
    assertConfigurationError(builder.allowRouting(true)::build, "no tenant");
    try (MongoStore store = builder.databaseName("test").build()) {
      assertThat(store.claim(List.of(createClaim(createId()))))
          .containsExactly(new ClaimResult.Won(1));
    }
  }

  @Test
  void transactionOfAnotherClientFailsPermanently() {
    try (MongoClient tenantClient = createClient(SERVER.port(), "")) {
      MongoDatabaseFactory routing =
          new SimpleMongoClientDatabaseFactory(CLIENT, "test") {
            @Override
            public ClientSession getSession(ClientSessionOptions options) {
              return tenantClient.startSession(options);
            }
          };
      TransactionTemplate transactions =
          new TransactionTemplate(new MongoTransactionManager(routing));
      List<Claim> claims = List.of(createTransactionalClaim(createId()));

      try (MongoStore store = MongoStore.builder(routing).allowRouting(true).build()) {
        assertThatExceptionOfType(PermanentStoreException.class)
            .isThrownBy(() -> transactions.execute(_ -> store.join().orElseThrow().claim(claims)))
            .withMessageContaining("another MongoClient");
      }
    }
  }

  @Test
  void transactionOfAnotherFactoryIsNotJoined() {
    MongoDatabaseFactory other = new SimpleMongoClientDatabaseFactory(CLIENT, "other");

    new TransactionTemplate(new MongoTransactionManager(other))
        .executeWithoutResult(_ -> assertThat(STORE.join()).isEmpty());

    assertThat(STORE.joinsTransactionsOn(other)).isFalse();
    assertThat(STORE.joinsTransactionsOn(FACTORY)).isTrue();
  }

  @Test
  void durabilityCheckAcceptsWiredTigerAndUserWithoutServerStatus() {
    assertThatNoException().isThrownBy(STORE::requireDurability);
    try (Cleanup _ = failCommands(MongoErrors.UNAUTHORIZED, "serverStatus")) {
      assertThatNoException().isThrownBy(STORE::requireDurability);
    }
  }

  /** The in-memory engine is not part of the community server. */
  @Test
  void durabilityCheckRefusesInMemoryEngine() {
    BsonDocument status =
        BsonDocument.parse("{storageEngine: {name: 'inMemory', persistent: false}}");
    MongoDatabase database =
        (MongoDatabase)
            Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {MongoDatabase.class},
                (_, _, _) -> status);

    assertConfigurationError(
        new MongoCollectionSetup(database, "records")::requirePersistentEngine, "'inMemory'");
  }

  private static void assertConfigurationError(Runnable build, String expectedMessage) {
    assertThatExceptionOfType(StoreConfigurationException.class)
        .isThrownBy(build::run)
        .withMessageContaining(expectedMessage);
  }
}
