package dev.idempotency.mongodb;

import static java.util.Objects.requireNonNull;

import com.mongodb.ReadConcern;
import com.mongodb.client.FindIterable;
import dev.idempotency.spi.RecordId;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonValue;

/** Sends the commands of one store request, in a transaction or outside one. */
interface MongoRequest {

  /**
   * Returns the value that this request's writes store as {@code version}. The server reports only
   * how many documents an update has matched, so a later read identifies them by this value.
   */
  long getVersion();

  boolean isTransactional();

  /** Returns the reply to {@code command}, or throws its first error but a duplicate insert. */
  BsonDocument write(BsonDocument command);

  /** Starts a query. In a transaction, its read concern replaces {@code readConcern}. */
  FindIterable<BsonDocument> find(BsonDocument filter, ReadConcern readConcern);

  /** Returns the documents that exist, including expired ones. */
  default Map<RecordId, RecordDocument> read(List<RecordId> ids, ReadConcern readConcern) {
    Map<RecordId, RecordDocument> documents = new HashMap<>();
    if (ids.isEmpty()) {
      return documents;
    }
    Map<BsonValue, RecordId> idByDocumentId = HashMap.newHashMap(ids.size());
    ids.forEach(id -> idByDocumentId.put(RecordDocument.toDocumentId(id), id));
    BsonArray documentIds = new BsonArray(List.copyOf(idByDocumentId.keySet()));
    find(new BsonDocument("_id", new BsonDocument("$in", documentIds)), readConcern)
        .projection(RecordDocument.PROJECTION)
        .batchSize(ids.size() + 1) // The first reply then also closes the cursor.
        .forEach(fields -> {
          RecordId id = requireNonNull(idByDocumentId.get(fields.get("_id")));
          documents.put(id, new RecordDocument(id, fields));
        });
    return documents;
  }

  /** Returns the ids of those {@code documents} that a failover could still roll back. */
  List<RecordId> findUnreplicated(List<RecordDocument> documents);
}
