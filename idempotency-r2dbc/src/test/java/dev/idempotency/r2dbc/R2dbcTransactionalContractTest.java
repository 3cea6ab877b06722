package dev.idempotency.r2dbc;

import dev.idempotency.r2dbc.R2dbcFixture.Transaction;
import dev.idempotency.spi.TransactionalStore;
import dev.idempotency.test.TransactionalStoreContract;
import dev.idempotency.test.servers.ServerKind;
import java.lang.reflect.Proxy;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.TestInstance;

class R2dbcTransactionalContractTest {

  private static final ThreadLocal<Transaction> TRANSACTION = new ThreadLocal<>();

  @TestInstance(TestInstance.Lifecycle.PER_CLASS)
  abstract static class DatabaseTests extends TransactionalStoreContract {

    private final R2dbcFixture fixture;
    private final R2dbcStore store;

    DatabaseTests(ServerKind kind) {
      fixture = new R2dbcFixture(kind);
      store = fixture.createStore(fixture.createPool(UnaryOperator.identity()));
    }

    /** Returns a view of the store that joins the thread's transaction, as the contract expects. */
    @Override
    protected TransactionalStore store() {
      return (TransactionalStore)
          Proxy.newProxyInstance(
              getClass().getClassLoader(),
              new Class<?>[] {TransactionalStore.class},
              (_, method, arguments) ->
                  method.getName().equals("join")
                      ? Optional.ofNullable(TRANSACTION.get()).map(Transaction::session)
                      : method.invoke(store, arguments));
    }

    @Override
    protected void begin() {
      TRANSACTION.set(Transaction.begin(store));
    }

    @Override
    protected void commit() {
      try (Transaction transaction = TRANSACTION.get()) {
        TRANSACTION.remove();
        transaction.commit();
      }
    }

    @Override
    protected void rollback(Runnable afterCompletion) {
      try (Transaction transaction = TRANSACTION.get()) {
        TRANSACTION.remove();
        R2dbcFixture.awaitResult(transaction.connection().rollbackTransaction());
        afterCompletion.run();
      }
    }

    @AfterAll
    void close() {
      fixture.close();
    }
  }

  @Nested
  class PostgreSql extends DatabaseTests {
    PostgreSql() {
      super(ServerKind.POSTGRESQL);
    }
  }

  @Nested
  class MySql extends DatabaseTests {
    MySql() {
      super(ServerKind.MYSQL);
    }
  }

  @Nested
  class MariaDb extends DatabaseTests {
    MariaDb() {
      super(ServerKind.MARIADB);
    }
  }
}
