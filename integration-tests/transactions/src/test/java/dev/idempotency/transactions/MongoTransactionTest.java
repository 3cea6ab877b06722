package dev.idempotency.transactions;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.idempotency.Idempotent;
import dev.idempotency.NotHashed;
import dev.idempotency.RequestInProgressException;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import dev.idempotency.transactions.TestApplications.Store;
import java.util.function.Supplier;
import org.bson.Document;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.context.annotation.Bean;
import org.springframework.data.mongodb.MongoDatabaseFactory;
import org.springframework.data.mongodb.MongoTransactionManager;
import org.springframework.data.mongodb.core.MongoTemplate;
import org.springframework.data.mongodb.core.SimpleMongoClientDatabaseFactory;
import org.springframework.data.mongodb.core.query.Criteria;
import org.springframework.data.mongodb.core.query.Query;
import org.springframework.transaction.TransactionSystemException;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionTemplate;

class MongoTransactionTest {

  private static final String COLLECTION = "effect";

  @RegisterExtension
  static final TestApplications APPLICATIONS =
      new TestApplications(
          TestApplications.PrimaryPool.class, MongoConfiguration.class, DocumentService.class);

  private final String key = TestApplications.createKey();

  private String post(Store store, Supplier<String> work) {
    return APPLICATIONS.getBean(store, DocumentService.class).post(key, work);
  }

  /** A second insert for the same key fails, and aborts the transaction. */
  private String insertEffect(Store store) {
    APPLICATIONS.getBean(store, MongoTemplate.class).insert(new Document("_id", key), COLLECTION);
    return TestApplications.createKey();
  }

  private long countEffects(Store store) {
    return APPLICATIONS
        .getBean(store, MongoTemplate.class)
        .count(Query.query(Criteria.where("_id").is(key)), COLLECTION);
  }

  @ParameterizedTest
  @EnumSource
  void rollbackOfCallerReleasesKey(Store store) {
    APPLICATIONS
        .getBean(store, TransactionTemplate.class)
        .executeWithoutResult(status -> {
          assertThat(post(store, () -> insertEffect(store))).isEqualTo(post(store, () -> "second"));
          status.setRollbackOnly();
        });
    assertThat(countEffects(store)).isZero();

    assertThat(post(store, () -> insertEffect(store))).isEqualTo(post(store, () -> "second"));
    assertThat(countEffects(store)).isOne();
  }

  @ParameterizedTest
  @EnumSource
  void failedCommitIsNotReplayed(Store store) {
    Supplier<String> abortingWork =
        () -> insertEffect(store) + catchThrowable(() -> insertEffect(store));

    assertThatThrownBy(() -> post(store, abortingWork))
        .isInstanceOf(TransactionSystemException.class);

    assertThat(countEffects(store)).isZero();
    // Spring reports an unknown outcome, so the key stays claimed until the lease expires.
    assertThatThrownBy(() -> post(store, () -> "second"))
        .isInstanceOf(RequestInProgressException.class);
  }

  static class DocumentService {

    @Idempotent(key = "#key", maxWait = "0s")
    @Transactional
    public String post(String key, @NotHashed Supplier<String> work) {
      return work.get();
    }
  }

  static class MongoConfiguration {

    @Bean
    SimpleMongoClientDatabaseFactory databaseFactory() {
      return new SimpleMongoClientDatabaseFactory(
          Server.getShared(ServerKind.MONGODB).createMongoUri());
    }

    @Bean
    MongoTemplate mongoTemplate(MongoDatabaseFactory factory) {
      MongoTemplate template = new MongoTemplate(factory);
      template.createCollection(COLLECTION);
      return template;
    }

    @Bean
    MongoTransactionManager transactionManager(MongoDatabaseFactory factory) {
      return new MongoTransactionManager(factory);
    }
  }
}
