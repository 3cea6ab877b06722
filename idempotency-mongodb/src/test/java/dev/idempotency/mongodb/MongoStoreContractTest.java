package dev.idempotency.mongodb;

import com.mongodb.client.model.Collation;
import com.mongodb.client.model.CollationStrength;
import com.mongodb.client.model.CreateCollectionOptions;
import dev.idempotency.spi.IdempotencyStore;
import dev.idempotency.test.StoreContract;

/** Runs the contract on a collection whose collation ignores case and accents. */
class MongoStoreContractTest extends StoreContract {

  private static final MongoStore STORE = createStore();

  private static MongoStore createStore() {
    Collation collation =
        Collation.builder()
            .locale("en")
            .collationStrength(CollationStrength.PRIMARY)
            .numericOrdering(true)
            .build();
    MongoFixture.DATABASE.createCollection(
        "collated", new CreateCollectionOptions().collation(collation));
    return MongoFixture.createStore("collated");
  }

  @Override
  protected IdempotencyStore store() {
    return STORE;
  }
}
