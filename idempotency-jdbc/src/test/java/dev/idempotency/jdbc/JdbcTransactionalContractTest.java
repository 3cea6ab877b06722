package dev.idempotency.jdbc;

import com.zaxxer.hikari.HikariDataSource;
import dev.idempotency.spi.TransactionalStore;
import dev.idempotency.test.TransactionalStoreContract;
import dev.idempotency.test.servers.Database;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.util.UUID;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.TestInstance;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.TransactionStatus;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** Runs the transactional contract on each database, at its default isolation level. */
class JdbcTransactionalContractTest {

  private static final ThreadLocal<TransactionStatus> TRANSACTION = new ThreadLocal<>();

  @TestInstance(TestInstance.Lifecycle.PER_CLASS)
  abstract static class SpringTransactionContract extends TransactionalStoreContract {

    private final HikariDataSource dataSource = new HikariDataSource();
    private final DataSourceTransactionManager manager =
        new DataSourceTransactionManager(dataSource);
    private JdbcStore store;

    void openStore(ServerKind kind) {
      Database database = Server.getShared(kind).createDatabase();
      openStore(database.getJdbcUrl(), database.getUsername(), database.getPassword());
    }

    void openStore(String url, String user, String password) {
      dataSource.setJdbcUrl(url);
      dataSource.setUsername(user);
      dataSource.setPassword(password);
      dataSource.setMaximumPoolSize(3);
      // A connection with auto-commit would hide an executeAfterCompletion that does not commit.
      dataSource.setAutoCommit(false);
      store = JdbcStore.builder(dataSource).createTable(true).build();
    }

    @AfterAll
    void closeStore() {
      if (store != null) {
        store.close();
      }
      dataSource.close();
    }

    @Override
    protected TransactionalStore store() {
      return store;
    }

    @Override
    protected void begin() {
      TRANSACTION.set(manager.getTransaction(TransactionDefinition.withDefaults()));
    }

    @Override
    protected void commit() {
      manager.commit(TRANSACTION.get());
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
      manager.rollback(TRANSACTION.get());
    }
  }

  @Nested
  class OnH2 extends SpringTransactionContract {
    @BeforeAll
    void openDatabase() {
      openStore("jdbc:h2:mem:" + UUID.randomUUID(), "sa", "");
    }
  }

  @Nested
  class OnPostgreSql extends SpringTransactionContract {
    @BeforeAll
    void openDatabase() {
      openStore(ServerKind.POSTGRESQL);
    }
  }

  @Nested
  class OnMySql extends SpringTransactionContract {
    @BeforeAll
    void openDatabase() {
      openStore(ServerKind.MYSQL);
    }
  }

  @Nested
  class OnMariaDb extends SpringTransactionContract {
    @BeforeAll
    void openDatabase() {
      openStore(ServerKind.MARIADB);
    }
  }
}
