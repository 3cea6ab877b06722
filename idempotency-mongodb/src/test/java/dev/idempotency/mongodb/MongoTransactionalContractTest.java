package dev.idempotency.mongodb;

import static dev.idempotency.mongodb.MongoFixture.MANAGER;

import dev.idempotency.spi.TransactionalStore;
import dev.idempotency.test.TransactionalStoreContract;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.TransactionStatus;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

class MongoTransactionalContractTest extends TransactionalStoreContract {

  private static final ThreadLocal<TransactionStatus> TRANSACTION = new ThreadLocal<>();

  @Override
  protected boolean abortsOnConflict() {
    return true;
  }

  @Override
  protected TransactionalStore store() {
    return MongoFixture.STORE;
  }

  @Override
  protected void begin() {
    TRANSACTION.set(MANAGER.getTransaction(TransactionDefinition.withDefaults()));
  }

  @Override
  protected void commit() {
    MANAGER.commit(TRANSACTION.get());
  }

  @Override
  protected void rollback(Runnable afterCompletion) {
    TransactionSynchronizationManager.registerSynchronization(
        new TransactionSynchronization() {
          @Override
          public void afterCompletion(int status) {
            afterCompletion.run();
          }
        });
    MANAGER.rollback(TRANSACTION.get());
  }
}
