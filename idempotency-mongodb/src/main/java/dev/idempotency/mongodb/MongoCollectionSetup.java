package dev.idempotency.mongodb;

import com.mongodb.MongoCommandException;
import com.mongodb.WriteConcern;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.Filters;
import com.mongodb.client.model.IndexOptions;
import com.mongodb.client.model.Indexes;
import dev.idempotency.spi.StoreConfigurationException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.bson.BsonBoolean;
import org.bson.BsonDocument;
import org.bson.BsonString;

/** Checks that the server keeps the collection's records, and creates its TTL index. */
record MongoCollectionSetup(MongoDatabase database, String collectionName) {

  private static final String EXPIRY_FIELD = "expiresAt";
  private static final String TTL_OPTION = "expireAfterSeconds";

  /** Creates the collection and its index if they are missing, and returns its collation. */
  BsonDocument initializeCollection() {
    BsonDocument description =
        Objects.requireNonNullElseGet(
            database
                .listCollections(BsonDocument.class)
                .filter(Filters.eq("name", collectionName))
                .first(),
            BsonDocument::new);
    BsonDocument options = description.getDocument("options", new BsonDocument());
    requirePlainCollection(description, options);
    MongoCollection<BsonDocument> collection =
        database.getCollection(collectionName, BsonDocument.class);
    List<BsonDocument> indexes = collection.listIndexes(BsonDocument.class).into(new ArrayList<>());
    indexes.forEach(this::requireCompatibleIndex);
    if (indexes.stream().noneMatch(index -> index.containsKey(TTL_OPTION))) {
      collection
          .withWriteConcern(WriteConcern.MAJORITY)
          .createIndex(
              Indexes.ascending(EXPIRY_FIELD),
              new IndexOptions().expireAfter(0L, TimeUnit.SECONDS));
    }
    return options.getDocument("collation", new BsonDocument("locale", new BsonString("simple")));
  }

  private void requireCompatibleIndex(BsonDocument index) {
    if (BsonBoolean.TRUE.equals(index.get("unique"))
        && !index.getDocument("key").containsKey("_id")) {
      throw createIndexException(index, "unique index", "refuse the records of new keys");
    }
    if (index.containsKey(TTL_OPTION) && !index.getDocument("key").containsKey(EXPIRY_FIELD)) {
      throw createIndexException(index, "TTL index", "delete records before they expire");
    }
  }

  private StoreConfigurationException createIndexException(
      BsonDocument index, String indexType, String consequence) {
    return new StoreConfigurationException(
        "The collection '%s' has the %s '%s', which could %s."
            .formatted(collectionName, indexType, index.getString("name").getValue(), consequence),
        "Drop that index, or set idempotency.mongodb.collection-name to another collection.",
        null);
  }

  private void requirePlainCollection(BsonDocument description, BsonDocument options) {
    String type =
        BsonBoolean.TRUE.equals(options.get("capped"))
            ? "capped"
            : description.getString("type", new BsonString("collection")).getValue();
    if (!type.equals("collection")) {
      throw new StoreConfigurationException(
          "The collection '%s' is of type '%s', so it cannot keep each record until it expires."
              .formatted(collectionName, type),
          "Drop it, or set idempotency.mongodb.collection-name to another collection.",
          null);
    }
  }

  /** Each write waits for the journals of a majority, which only an in-memory engine lacks. */
  void requirePersistentEngine() {
    BsonDocument engine;
    try {
      engine =
          database
              .runCommand(BsonDocument.parse("{serverStatus: 1, metrics: 0}"), BsonDocument.class)
              .getDocument("storageEngine", new BsonDocument());
    } catch (MongoCommandException e) {
      if (e.getCode() != MongoErrors.UNAUTHORIZED) {
        throw e;
      }
      return; // The role readWrite does not include serverStatus.
    }
    if (BsonBoolean.FALSE.equals(engine.get("persistent"))) {
      throw new StoreConfigurationException(
          "MongoDB runs with the storage engine '%s', which loses all records in a restart."
              .formatted(engine.getString("name").getValue()),
          "Use a server with the WiredTiger engine, or another store for this operation.",
          null);
    }
  }
}
