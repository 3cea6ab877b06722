package dev.idempotency.benchmarks;

import com.mongodb.client.MongoCollection;
import com.mongodb.client.model.Filters;
import com.mongodb.client.model.IndexOptions;
import com.mongodb.client.model.Indexes;
import com.mongodb.client.model.Updates;
import java.time.Instant;
import java.util.concurrent.TimeUnit;
import org.bson.Document;
import org.bson.conversions.Bson;
import org.bson.types.Binary;
import org.jspecify.annotations.Nullable;
import org.springframework.data.mongodb.core.MongoTemplate;

/** A find, an insert and an update, on a collection with the library's fields and TTL index. */
final class MongoBaseline extends Baseline {

  static final String COLLECTION = "baseline_record";

  private final MongoTemplate template;

  MongoBaseline(MongoTemplate template) {
    this.template = template;
    getCollection()
        .createIndex(
            Indexes.ascending("expiresAt"), new IndexOptions().expireAfter(0L, TimeUnit.SECONDS));
  }

  @Override
  @Nullable Entry read(String key) {
    Document document = getCollection().find(createFilter(key)).first();
    if (document == null) {
      return null;
    }
    Binary outcome = document.get("outcome", Binary.class);
    return new Entry(
        toHex(document.get("requestHash", Binary.class).getData()),
        outcome == null ? null : JSON.readValue(outcome.getData(), Receipt.class));
  }

  /** Throws for a duplicate, which no benchmark on MongoDB causes. */
  @Override
  boolean claim(String key, byte[] requestHash) {
    Instant now = Instant.now();
    return getCollection()
        .insertOne(
            new Document("_id", JdbcBaseline.computeId(key))
                .append("operation", "orders.place")
                .append("scope", "")
                .append("key", key)
                .append("requestHash", requestHash)
                .append("status", "RUNNING")
                .append("createdAt", now)
                .append("expiresAt", now.plus(TTL)))
        .wasAcknowledged();
  }

  @Override
  void write(String key, byte[] requestHash, Receipt result) {
    complete(key, JSON.writeValueAsBytes(result));
  }

  void complete(String key, byte[] outcome) {
    getCollection()
        .updateOne(
            createFilter(key),
            Updates.combine(Updates.set("status", "COMPLETED"), Updates.set("outcome", outcome)));
  }

  /** Uses the session of the thread's transaction, if there is one. */
  private MongoCollection<Document> getCollection() {
    return template.getCollection(COLLECTION);
  }

  private static Bson createFilter(String key) {
    return Filters.eq(JdbcBaseline.computeId(key));
  }
}
