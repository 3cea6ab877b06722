package dev.idempotency.jdbc;

import dev.idempotency.spi.TransactionalStore;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collections;
import java.util.Map;
import java.util.Optional;
import java.util.WeakHashMap;
import javax.sql.DataSource;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** Creates the sessions that execute store calls on the connection of a Spring transaction. */
final class TransactionalSessionFactory {

  private final Map<ConnectionHolder, JdbcTransactionState> states =
      Collections.synchronizedMap(new WeakHashMap<>());

  private final TransactionConnectionLocator locator;
  private final SqlFunction<Connection, JdbcTransactionState> createState;
  private final Duration timeout;
  private final StatementTimeoutMonitor monitor;

  TransactionalSessionFactory(
      DataSource dataSource,
      SqlFunction<Connection, JdbcTransactionState> createState,
      Duration timeout,
      StatementTimeoutMonitor monitor) {
    this.locator = new TransactionConnectionLocator(dataSource);
    this.createState = createState;
    this.timeout = timeout;
    this.monitor = monitor;
  }

  Optional<TransactionalStore.Session> joinTransaction() {
    return findConnectionHolder().map(this::createSession);
  }

  Optional<ConnectionHolder> findConnectionHolder() {
    return locator.findConnectionHolder();
  }

  /** Returns a session on the connection of {@code holder}, which identifies the transaction. */
  TransactionalStore.Session createSession(ConnectionHolder holder) {
    return new JdbcSession(new HeldConnection(holder), timeout, monitor);
  }

  private final class HeldConnection implements JdbcSession.TransactionConnection {
    private final ConnectionHolder holder;

    HeldConnection(ConnectionHolder holder) {
      this.holder = holder;
    }

    @Override
    public <T> T execute(SqlFunction<Connection, T> work) throws SQLException {
      holder.requested();
      try {
        return work.apply(holder.getConnection());
      } finally {
        holder.released();
      }
    }

    @Override
    public JdbcTransactionState getState() throws SQLException {
      JdbcTransactionState state = states.get(holder);
      if (state == null) {
        state = createState.apply(holder.getConnection());
        states.put(holder, state);
      }
      return state;
    }
  }

  /**
   * Extends the transaction manager only to reach its protected check for an active transaction.
   */
  private static final class TransactionConnectionLocator extends DataSourceTransactionManager {

    TransactionConnectionLocator(DataSource dataSource) {
      super(dataSource);
    }

    /**
     * A JdbcTemplate also binds a connection when the transaction is on another DataSource. That
     * holder is marked as synchronized but not as active. The holder of JPA has neither mark.
     */
    Optional<ConnectionHolder> findConnectionHolder() {
      Object resource = TransactionSynchronizationManager.getResource(obtainDataSource());
      return resource instanceof ConnectionHolder holder
              && (!holder.isSynchronizedWithTransaction()
                  || isExistingTransaction(doGetTransaction()))
          ? Optional.of(holder)
          : Optional.empty();
    }
  }
}
