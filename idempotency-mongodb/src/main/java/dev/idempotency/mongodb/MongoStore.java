package dev.idempotency.mongodb;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.mongodb.MongoClientSettings;
import com.mongodb.ReadPreference;
import com.mongodb.client.MongoDatabase;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.PermanentStoreException;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoreCapabilities;
import dev.idempotency.spi.StoreConfigurationException;
import dev.idempotency.spi.StoredRecord;
import dev.idempotency.spi.TransactionalStore;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.bson.BsonBinary;
import org.bson.BsonDocument;
import org.jspecify.annotations.Nullable;
import org.springframework.data.mongodb.MongoDatabaseFactory;
import org.springframework.data.mongodb.core.SimpleMongoClientDatabaseFactory;

/**
 * Keeps records in one MongoDB collection. A call in a transaction of a {@code
 * MongoTransactionManager} on the same factory commits its record with its data. Any other call is
 * leased, and each of its writes is journaled by a majority of the replica set.
 */
public final class MongoStore implements TransactionalStore, AutoCloseable {

  private static final StoreCapabilities CAPABILITIES =
      new StoreCapabilities(
          StoreCapabilities.BATCHED.maxBatchSize(),
          StoreCapabilities.BATCHED.maxConcurrency(),
          MongoOwnerWriter.MAX_OUTCOME_BYTES);

  private static final RecordId APPLICATION_MARKER =
      new RecordId("idempotency.application", "", "owner");

  /** The first request also waits for the driver to discover the replica set. */
  private static final Duration MIN_STARTUP_TIMEOUT = Duration.ofSeconds(30);

  private final MongoDatabaseFactory factory;
  private final MongoDatabase database;
  private final MongoCommands commands;
  private final MongoLeasedClient client;

  /** Has its own pool, since a burst of claims can wait for new connections for seconds. */
  private final MongoLeasedClient renewalClient;

  private final MongoRequestExecutor executor;
  private final MongoLeaseClients leaseClients;
  private final MongoCollectionSetup setup;
  private final Duration startupTimeout;

  private MongoStore(
      Builder builder,
      MongoDatabase database,
      MongoLeaseClients leaseClients,
      MongoRequestExecutor executor) {
    this.factory = builder.factory;
    this.database =
        database
            .withCodecRegistry(MongoClientSettings.getDefaultCodecRegistry())
            .withReadPreference(ReadPreference.primary());
    this.leaseClients = leaseClients;
    this.executor = executor;
    MongoDatabase leaseDatabase = leaseClients.openSeparately(this.database);
    MongoDatabase renewalDatabase = leaseClients.openSeparately(this.database);
    this.setup = new MongoCollectionSetup(leaseDatabase, builder.collectionName);
    this.startupTimeout = Collections.max(List.of(builder.timeout, MIN_STARTUP_TIMEOUT));
    BsonDocument collation = executor.execute(startupTimeout, setup::initializeCollection);
    this.commands = new MongoCommands(builder.collectionName, collation);
    this.client = new MongoLeasedClient(leaseDatabase, commands, executor, builder.timeout);
    this.renewalClient =
        new MongoLeasedClient(renewalDatabase, commands, executor, builder.timeout);
  }

  /** Returns a builder for a store on the database and the transactions of {@code factory}. */
  public static Builder builder(MongoDatabaseFactory factory) {
    return new Builder(factory);
  }

  @Override
  public List<ClaimResult> claim(List<Claim> claims) {
    return client.claim(claims);
  }

  @Override
  public List<Ack> complete(List<Completion> completions) {
    return client.complete(completions);
  }

  @Override
  public List<Ack> renew(List<Claim> claims) {
    return renewalClient.renew(claims);
  }

  @Override
  public List<Optional<StoredRecord>> find(List<RecordId> ids) {
    Map<RecordId, RecordDocument> documents = client.read(ids);
    return ids.stream()
        .map(id ->
            Optional.ofNullable(documents.get(id))
                .filter(document -> !document.isExpired())
                .map(RecordDocument::toStoredRecord))
        .toList();
  }

  @Override
  public List<RecordId> list(String operation, boolean heldOnly, int limit) {
    return client.list(operation, heldOnly, limit);
  }

  @Override
  public void delete(RecordId id) {
    client.write(commands.createDelete(id));
  }

  @Override
  public StoreCapabilities getCapabilities() {
    return CAPABILITIES;
  }

  @Override
  public void requireDurability() {
    executor.execute(
        startupTimeout,
        () -> {
          setup.requirePersistentEngine();
          return setup;
        });
  }

  @Override
  public Optional<Session> join() {
    return MongoSessionLookup.findSession(factory, database)
        .map(session ->
            new MongoTransactionSession(
                session, database, commands, client, factory.getExceptionTranslator()));
  }

  @Override
  public boolean joinsTransactionsOn(Object resourceFactory) {
    return factory.equals(resourceFactory);
  }

  /** Returns false: all threads use one collection, even if the factory routes. */
  @Override
  public boolean isRoutingDataSource() {
    return false;
  }

  @Override
  public Optional<String> getLeaseUnsupportedReason() {
    return Optional.empty();
  }

  /** Returns the name of the record collection. */
  public String getCollectionName() {
    return commands.collectionName();
  }

  /** Returns the name of the application that owns the collection, if one is registered. */
  public Optional<String> findApplication() {
    return find(List.of(APPLICATION_MARKER)).getFirst().map(MongoStore::getApplicationName);
  }

  /** Registers {@code name} as the collection's owner unless it has one, and returns the owner. */
  public String registerApplication(String name) {
    Claim marker =
        new Claim(APPLICATION_MARKER, new byte[32], 0, RecordStatus.COMPLETED, null, null, null);
    BsonDocument fields =
        RecordDocument.createFirstAttemptFields(marker, 0)
            .append("outcome", new BsonBinary(name.getBytes(UTF_8)));
    client.write(commands.createInserts(List.of(marker), _ -> fields));
    return findApplication().orElse(name);
  }

  private static String getApplicationName(StoredRecord marker) {
    return new String(marker.outcome(), UTF_8);
  }

  /** Stops the store's threads and closes its own connections. The factory's client stays open. */
  @Override
  public void close() {
    executor.close();
    leaseClients.close();
  }

  /** Configures a {@link MongoStore}. */
  public static final class Builder {

    private static final Pattern COLLECTION_NAME = Pattern.compile("(?!system\\.|\\.)[^$\\x00]+");

    private final MongoDatabaseFactory factory;
    private String collectionName = "idempotency_record";
    private @Nullable String databaseName;
    private Duration timeout = Duration.ofSeconds(5);
    private boolean routingAllowed;

    private Builder(MongoDatabaseFactory factory) {
      this.factory = factory;
    }

    /** Sets the name of the record collection. The default is {@code idempotency_record}. */
    public Builder collectionName(String collectionName) {
      if (collectionName.isBlank() || !COLLECTION_NAME.matcher(collectionName).matches()) {
        throw new StoreConfigurationException(
            "idempotency.mongodb.collection-name='%s' is not a valid collection name."
                .formatted(collectionName),
            "Use a name that is not empty, has no '$' and does not start with '.' or 'system.'.",
            null);
      }
      this.collectionName = collectionName;
      return this;
    }

    /** Sets the collection's database. The default is the factory's at the time of the build. */
    public Builder databaseName(String databaseName) {
      this.databaseName = databaseName;
      return this;
    }

    /** Sets the timeout of a request outside a transaction. The default is 5 seconds. */
    public Builder timeout(Duration timeout) {
      if (timeout.toMillis() < 1) {
        throw new IllegalArgumentException("timeout=" + timeout + " must be at least 1 ms");
      }
      this.timeout = timeout;
      return this;
    }

    /**
     * Sets whether to accept a factory that may select a database by thread. All threads share one
     * collection, so the scope of each operation must then contain the tenant.
     */
    public Builder allowRouting(boolean routingAllowed) {
      this.routingAllowed = routingAllowed;
      return this;
    }

    /**
     * Creates the store, and the collection with its TTL index if they are missing.
     *
     * @throws StoreConfigurationException if the factory or the collection is unsuitable
     */
    public MongoStore build() {
      if (!routingAllowed && factory.getClass() != SimpleMongoClientDatabaseFactory.class) {
        throw new StoreConfigurationException(
            "The MongoDatabaseFactory %s may route by tenant. The MongoDB store keeps all records in one collection, where one tenant could receive another's result."
                .formatted(factory.getClass().getName()),
            "Define a TenantResolver bean. If the factory does not depend on the tenant, set idempotency.mongodb.routing=false. For a MongoStore bean of your own, then call allowRouting(true).",
            null);
      }
      MongoDatabase database = resolveDatabase();
      MongoLeaseClients leaseClients = new MongoLeaseClients(factory);
      MongoRequestExecutor executor = new MongoRequestExecutor();
      try {
        return new MongoStore(this, database, leaseClients, executor);
      } catch (RuntimeException e) {
        executor.close();
        leaseClients.close();
        throw e instanceof PermanentStoreException ? createSetupException(e) : e;
      }
    }

    private MongoDatabase resolveDatabase() {
      try {
        return databaseName == null
            ? factory.getMongoDatabase()
            : factory.getMongoDatabase(databaseName);
      } catch (RuntimeException e) {
        throw new StoreConfigurationException(
            "The MongoDatabaseFactory provides no database for the records at start-up: %s."
                .formatted(e),
            "Let it return a default database to a thread without a tenant, or define a MongoStore bean with databaseName.",
            e);
      }
    }

    private StoreConfigurationException createSetupException(RuntimeException cause) {
      return new StoreConfigurationException(
          "The collection '%s' cannot be set up: %s".formatted(collectionName, cause.getMessage()),
          "Check the credentials, and grant the role readWrite. To create the index yourself: db.getCollection('%s').createIndex({expiresAt: 1}, {expireAfterSeconds: 0})"
              .formatted(collectionName),
          cause);
    }
  }
}
