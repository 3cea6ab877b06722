package dev.idempotency.jdbc;

import com.zaxxer.hikari.HikariDataSource;
import dev.idempotency.test.servers.Database;
import dev.idempotency.test.servers.FaultProxy;
import dev.idempotency.test.servers.Server;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.UnaryOperator;
import javax.sql.DataSource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

/** An empty database. Closing the fixture closes the resources that it created. */
final class JdbcFixture implements AutoCloseable {

  private final Deque<AutoCloseable> opened = new ArrayDeque<>();
  private final Database database;
  private final String url;

  JdbcFixture(Vendor vendor) {
    this(vendor == Vendor.H2 ? null : Server.getShared(vendor.getServerKind()).createDatabase());
  }

  JdbcFixture(Database database) {
    this.database = database;
    this.url = database != null ? database.getJdbcUrl() : "jdbc:h2:mem:" + UUID.randomUUID();
    if (database == null) {
      try {
        closeAfterTest(
            createUnpooledDataSource()
                .getConnection()); // H2 drops the database when its last connection closes.
      } catch (SQLException e) {
        throw new IllegalStateException(e);
      }
    }
  }

  String getUrl() {
    return url;
  }

  String getUrl(FaultProxy proxy) {
    return database.getJdbcUrl(proxy.port());
  }

  String getUser() {
    return database != null ? database.getUsername() : "sa";
  }

  FaultProxy createProxy() {
    return closeAfterTest(FaultProxy.start(database.port()));
  }

  DriverManagerDataSource createUnpooledDataSource() {
    return new DriverManagerDataSource(url, getUser(), "");
  }

  JdbcTemplate createJdbcTemplate() {
    return new JdbcTemplate(createUnpooledDataSource());
  }

  List<String> queryKeys() {
    return createJdbcTemplate()
        .queryForList("SELECT idempotency_key FROM idempotency_record", String.class);
  }

  HikariDataSource createPool() {
    return createPool(url);
  }

  HikariDataSource createPool(String url) {
    HikariDataSource pool = new HikariDataSource();
    pool.setJdbcUrl(url);
    pool.setUsername(getUser());
    pool.setPassword("");
    pool.setMinimumIdle(0);
    return closeAfterTest(pool);
  }

  JdbcStore createStore(DataSource dataSource) {
    return createStore(dataSource, builder -> builder);
  }

  JdbcStore createStore(DataSource dataSource, UnaryOperator<JdbcStore.Builder> settings) {
    JdbcStore.Builder builder =
        JdbcStore.builder(dataSource).createTable(true).timeout(Duration.ofSeconds(60));
    return closeAfterTest(settings.apply(builder).build());
  }

  /** Begins a transaction on a dedicated thread. */
  OpenTransaction beginTransaction(JdbcStore store, DataSource dataSource, int isolation) {
    return closeAfterTest(new OpenTransaction(store, dataSource, isolation));
  }

  OpenTransaction beginTransaction(JdbcStore store, DataSource dataSource) {
    return beginTransaction(store, dataSource, -1);
  }

  ExecutorService createExecutor() {
    ExecutorService executor = Executors.newCachedThreadPool();
    closeAfterTest(executor::shutdownNow);
    return executor;
  }

  synchronized <T extends AutoCloseable> T closeAfterTest(T resource) {
    opened.push(resource);
    return resource;
  }

  @Override
  public void close() {
    while (!opened.isEmpty()) {
      try {
        opened.pop().close();
      } catch (Exception e) {
        throw new IllegalStateException(e);
      }
    }
  }
}
