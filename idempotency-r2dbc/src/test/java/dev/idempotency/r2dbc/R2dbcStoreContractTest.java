package dev.idempotency.r2dbc;

import dev.idempotency.spi.IdempotencyStore;
import dev.idempotency.test.StoreContract;
import dev.idempotency.test.servers.ServerKind;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.TestInstance;

class R2dbcStoreContractTest {

  @TestInstance(TestInstance.Lifecycle.PER_CLASS)
  abstract static class DatabaseTests extends StoreContract {

    private final R2dbcFixture fixture;
    private final R2dbcStore store;

    DatabaseTests(ServerKind kind) {
      fixture = new R2dbcFixture(kind);
      store = fixture.createStore(fixture.createPool(UnaryOperator.identity()));
    }

    @Override
    protected IdempotencyStore store() {
      return store;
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
