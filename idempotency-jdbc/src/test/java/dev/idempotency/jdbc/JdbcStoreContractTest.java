package dev.idempotency.jdbc;

import com.zaxxer.hikari.HikariDataSource;
import dev.idempotency.spi.IdempotencyStore;
import dev.idempotency.test.StoreContract;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.TestInstance;

class JdbcStoreContractTest {

  @TestInstance(TestInstance.Lifecycle.PER_CLASS)
  abstract static class DatabaseTests extends StoreContract {
    private JdbcFixture fixture;
    private JdbcStore store;

    void open(Vendor vendor, String options, Consumer<HikariDataSource> settings) {
      fixture = new JdbcFixture(vendor);
      HikariDataSource pool = fixture.createPool(fixture.getUrl() + options);
      settings.accept(pool);
      store = fixture.createStore(pool);
    }

    @Override
    protected IdempotencyStore store() {
      return store;
    }

    @AfterAll
    void close() {
      if (fixture != null) {
        fixture.close();
      }
    }
  }

  @Nested
  class H2 extends DatabaseTests {
    @BeforeAll
    void open() {
      open(Vendor.H2, ";TIME ZONE=Asia/Kathmandu", _ -> {});
    }
  }

  @Nested
  class PostgreSql extends DatabaseTests {
    @BeforeAll
    void open() {
      open(
          Vendor.POSTGRESQL,
          "",
          pool -> {
            pool.setAutoCommit(false);
            pool.setConnectionInitSql(
                "SET TIME ZONE 'Pacific/Chatham'; SET default_transaction_isolation = serializable");
          });
    }
  }

  @Nested
  class MySql extends DatabaseTests {
    @BeforeAll
    void open() {
      open(Vendor.MYSQL, "", pool -> pool.setConnectionInitSql("SET time_zone = '+12:45'"));
    }
  }

  @Nested
  class MySqlCountingChangedRows extends DatabaseTests {
    @BeforeAll
    void open() {
      open(
          Vendor.MYSQL,
          "&useAffectedRows=true&useServerPrepStmts=true&cachePrepStmts=true",
          pool -> pool.setAutoCommit(false));
    }
  }

  @Nested
  class MariaDbCountingChangedRows extends DatabaseTests {
    @BeforeAll
    void open() {
      open(Vendor.MARIADB, "&useAffectedRows=true&useServerPrepStmts=true", _ -> {});
    }
  }

  @Nested
  class MariaDb extends DatabaseTests {
    @BeforeAll
    void open() {
      open(Vendor.MARIADB, "", pool -> pool.setConnectionInitSql("SET time_zone = '-09:30'"));
    }
  }
}
