package dev.idempotency.r2dbc;

import dev.idempotency.spi.TransactionalStore.Session;
import dev.idempotency.test.servers.Database;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import io.r2dbc.pool.ConnectionPool;
import io.r2dbc.pool.ConnectionPoolConfiguration;
import io.r2dbc.spi.Connection;
import io.r2dbc.spi.ConnectionFactories;
import io.r2dbc.spi.ConnectionFactory;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.UnaryOperator;
import javax.sql.DataSource;
import org.reactivestreams.Publisher;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.r2dbc.connection.ConnectionHolder;
import reactor.core.publisher.Mono;

/** An empty database. Closing the fixture closes the resources that it created. */
final class R2dbcFixture implements AutoCloseable {

  static final Duration TIMEOUT = Duration.ofSeconds(60);

  final Database database;
  private final Deque<Runnable> cleanups = new ArrayDeque<>();

  R2dbcFixture(ServerKind kind) {
    database = Server.getShared(kind).createDatabase();
  }

  static <T> T awaitResult(Publisher<T> publisher) {
    return Mono.from(publisher).block(TIMEOUT);
  }

  ConnectionFactory createDriverFactory(int port) {
    return ConnectionFactories.get(database.withPort(port).getR2dbcUrl());
  }

  ConnectionPool createPool(UnaryOperator<ConnectionPoolConfiguration.Builder> settings) {
    ConnectionPoolConfiguration.Builder builder =
        ConnectionPoolConfiguration.builder(createDriverFactory(database.port())).initialSize(0);
    ConnectionPool pool = new ConnectionPool(settings.apply(builder).build());
    cleanups.push(pool::dispose);
    return pool;
  }

  DataSource createDataSource() {
    return new DriverManagerDataSource(database.getJdbcUrl(), database.getUsername(), "");
  }

  R2dbcStore createStore(ConnectionFactory factory) {
    return createStore(factory, UnaryOperator.identity());
  }

  R2dbcStore createStore(ConnectionFactory factory, UnaryOperator<R2dbcStore.Builder> settings) {
    R2dbcStore store =
        settings.apply(R2dbcStore.builder(factory).createTable(true).timeout(TIMEOUT)).build();
    cleanups.push(store::close);
    return store;
  }

  @Override
  public void close() {
    cleanups.forEach(Runnable::run);
  }

  /** A transaction with the store's session. Closing it rolls it back if it is still active. */
  record Transaction(Connection connection, Session session) implements AutoCloseable {

    static Transaction begin(R2dbcStore store) {
      Connection connection = awaitResult(((ConnectionFactory) store.getResourceKey()).create());
      awaitResult(connection.beginTransaction());
      return new Transaction(connection, store.join(new ConnectionHolder(connection)));
    }

    void commit() {
      awaitResult(connection.commitTransaction());
    }

    @Override
    public void close() {
      awaitResult(connection.close());
    }
  }
}
