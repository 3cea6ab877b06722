package dev.idempotency.test.servers;

import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.ConnectionString;
import com.mongodb.client.ClientSession;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import com.mongodb.client.MongoCollection;
import java.util.Objects;
import org.bson.Document;
import org.junit.jupiter.api.Test;

class MongoReplicaSetTest {

  @Test
  void transactionsCommitAndRollBack() {
    ConnectionString uri =
        new ConnectionString(Server.getShared(ServerKind.MONGODB).createMongoUri());
    try (MongoClient client = MongoClients.create(uri);
        ClientSession session = client.startSession()) {
      MongoCollection<Document> orders =
          client.getDatabase(Objects.requireNonNull(uri.getDatabase())).getCollection("orders");

      session.withTransaction(() -> orders.insertOne(session, new Document("_id", "committed")));
      session.startTransaction();
      orders.insertOne(session, new Document("_id", "aborted"));
      session.abortTransaction();

      assertThat(orders.find()).containsExactly(new Document("_id", "committed"));
    }
  }
}
