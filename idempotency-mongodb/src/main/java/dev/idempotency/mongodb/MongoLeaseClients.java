package dev.idempotency.mongodb;

import com.mongodb.MongoClientSettings;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.internal.MongoClientImpl;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.data.mongodb.MongoDatabaseFactory;
import org.springframework.data.mongodb.core.SimpleMongoClientDatabaseFactory;

/** Owns the clients of leased requests, whose pools are separate from the application's. */
final class MongoLeaseClients implements AutoCloseable {

  /** The driver's default. Connections are opened on demand. */
  private static final int MAX_POOL_SIZE = 100;

  private final List<MongoClient> clients = new ArrayList<>();

  /** Null for a factory that may select among several clients. */
  private final @Nullable MongoClientSettings settings;

  /** Reads the settings of the factory's client, which no public API exposes. */
  MongoLeaseClients(MongoDatabaseFactory factory) {
    settings =
        factory.getClass() == SimpleMongoClientDatabaseFactory.class
                && new DirectFieldAccessor(factory).getPropertyValue("mongoClient")
                    instanceof MongoClientImpl client
            ? MongoClientSettings.builder(client.getSettings())
                .applyToConnectionPoolSettings(pool -> pool.minSize(0).maxSize(MAX_POOL_SIZE))
                .build()
            : null;
  }

  /** Returns {@code database} on a new client, or itself if the settings are unknown. */
  MongoDatabase openSeparately(MongoDatabase database) {
    if (settings == null) {
      return database;
    }
    clients.add(MongoClients.create(settings));
    return clients
        .getLast()
        .getDatabase(database.getName())
        .withCodecRegistry(database.getCodecRegistry())
        .withReadPreference(database.getReadPreference());
  }

  @Override
  public void close() {
    clients.forEach(MongoClient::close);
  }
}
