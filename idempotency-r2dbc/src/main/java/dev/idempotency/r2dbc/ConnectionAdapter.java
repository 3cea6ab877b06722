package dev.idempotency.r2dbc;

import static java.sql.Connection.TRANSACTION_REPEATABLE_READ;
import static java.util.Objects.requireNonNull;

import io.r2dbc.postgresql.api.PostgresqlConnection;
import io.r2dbc.spi.Connection;
import java.sql.Array;
import java.sql.DatabaseMetaData;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;

/** Presents an R2DBC connection as a {@link java.sql.Connection}. */
final class ConnectionAdapter extends JdbcAdapter {

  enum TransactionPhase {
    AUTO_COMMIT,
    /** The next statement begins a transaction. */
    IDLE,
    ACTIVE
  }

  private final BlockingConnection connection;
  private final R2dbcDataSource dataSource;
  private final R2dbcDriver driver;
  private final java.sql.Connection proxy = createProxy(java.sql.Connection.class);
  private TransactionPhase phase;
  private volatile @Nullable MySqlSession mySqlSession;

  ConnectionAdapter(
      BlockingConnection connection, R2dbcDataSource dataSource, TransactionPhase phase) {
    this.connection = connection;
    this.dataSource = dataSource;
    this.driver = dataSource.getDriver();
    this.phase = phase;
  }

  java.sql.Connection getProxy() {
    return proxy;
  }

  /** Records that the application's transaction manager has ended the transaction. */
  void markTransactionEnded() {
    phase = TransactionPhase.IDLE;
  }

  @Override
  @Nullable Object invokeMethod(String name, Object[] arguments) throws SQLException {
    return switch (name) {
      case "createStatement" -> createStatement("");
      case "prepareStatement" -> createStatement((String) arguments[0]);
      case "createArrayOf" -> new ArrayAdapter(arguments[1]).createProxy(Array.class);
      case "getMetaData" -> new MetaDataAdapter(driver).createProxy(DatabaseMetaData.class);
      case "getNetworkTimeout" -> connection.getTimeoutMillis();
      case "getAutoCommit" -> phase == TransactionPhase.AUTO_COMMIT;
      case "getCatalog" -> driver.isPostgreSql() ? null : identifyMySqlSession().database();
      case "getSchema" -> null;
      // Not every driver tracks the level. At this one, the store reads no locked row itself.
      case "getTransactionIsolation" -> TRANSACTION_REPEATABLE_READ;
      case "isReadOnly" -> false;
      case "isClosed" -> connection.isClosed();
      default -> {
        invokeVoidMethod(name, arguments);
        yield null;
      }
    };
  }

  private void invokeVoidMethod(String name, Object[] arguments) throws SQLException {
    switch (name) {
      case "setNetworkTimeout" -> connection.setTimeoutMillis((int) arguments[1]);
      case "setAutoCommit" -> setAutoCommit((boolean) arguments[0]);
      case "commit" -> endTransaction(Connection::commitTransaction);
      case "rollback" -> endTransaction(Connection::rollbackTransaction);
      case "abort" -> connection.abort();
      case "close" -> connection.close();
      default -> throw createUnsupportedException(name);
    }
  }

  List<BufferedResult> execute(R2dbcRequest request) throws SQLException {
    // On MySQL and MariaDB, SET TRANSACTION must precede the transaction that it configures.
    if (phase == TransactionPhase.IDLE
        && (driver.isPostgreSql() || !request.sql().startsWith("SET TRANSACTION"))) {
      phase = TransactionPhase.ACTIVE;
      connection.send(Connection::beginTransaction);
    }
    return driver.isPostgreSql() ? executeOnPostgreSql(request) : connection.execute(request);
  }

  /**
   * On the store's own connections, the statements of a request are sent one by one in a
   * transaction, so that keys and outcomes are bound parameters and stay out of the server's log.
   */
  private List<BufferedResult> executeOnPostgreSql(R2dbcRequest request) throws SQLException {
    List<R2dbcRequest> statements = PostgreSqlRequests.splitAndBind(request);
    if (statements.size() == 1) {
      return connection.execute(statements.getFirst());
    }
    if (phase != TransactionPhase.AUTO_COMMIT) {
      return connection.execute(PostgreSqlRequests.inlineValues(request));
    }
    boolean hasTransaction = request.sql().startsWith("BEGIN");
    List<BufferedResult> results = new ArrayList<>();
    if (!hasTransaction) {
      connection.execute(R2dbcRequest.of("BEGIN"));
    }
    try {
      for (R2dbcRequest statement : statements) {
        results.addAll(connection.execute(statement));
      }
    } finally {
      if (!hasTransaction && !connection.isClosed()) {
        connection.execute(R2dbcRequest.of("COMMIT")); // Rolls back after an error.
      }
    }
    return results;
  }

  /** Cancels the running statement, from another thread. */
  void cancelStatement() throws SQLException {
    if (driver.isPostgreSql()) {
      connection.send(
          _ -> ((PostgresqlConnection) connection.getPhysicalConnection()).cancelRequest());
      return;
    }
    try (BlockingConnection other = dataSource.openConnection()) {
      requireNonNull(mySqlSession).killQuery(other);
    }
  }

  private PreparedStatement createStatement(String sql) throws SQLException {
    if (!driver.isPostgreSql()) {
      identifyMySqlSession(); // The connection cannot be queried once the statement is blocked.
    }
    return new StatementAdapter(this, sql).createProxy(PreparedStatement.class);
  }

  private MySqlSession identifyMySqlSession() throws SQLException {
    MySqlSession session = mySqlSession;
    if (session == null) {
      session = MySqlSession.identify(connection);
      mySqlSession = session;
    }
    return session;
  }

  private void setAutoCommit(boolean autoCommit) throws SQLException {
    if (autoCommit) {
      endTransaction(Connection::commitTransaction);
      phase = TransactionPhase.AUTO_COMMIT;
    } else if (phase == TransactionPhase.AUTO_COMMIT) {
      phase = TransactionPhase.IDLE;
    }
  }

  private void endTransaction(Function<Connection, Publisher<Void>> command) throws SQLException {
    if (phase == TransactionPhase.ACTIVE) {
      connection.send(command);
      phase = TransactionPhase.IDLE;
    }
  }

  private static final class ArrayAdapter extends JdbcAdapter {

    private final Object elements;

    ArrayAdapter(Object elements) {
      this.elements = elements;
    }

    @Override
    Object invokeMethod(String name, Object[] arguments) throws SQLException {
      if (!name.equals("getArray")) {
        throw createUnsupportedException(name);
      }
      return elements;
    }
  }

  private static final class MetaDataAdapter extends JdbcAdapter {

    private final R2dbcDriver driver;

    MetaDataAdapter(R2dbcDriver driver) {
      this.driver = driver;
    }

    @Override
    Object invokeMethod(String name, Object[] arguments) throws SQLException {
      return switch (name) {
        case "getDatabaseProductName" -> driver.product();
        case "getURL" -> "r2dbc:" + driver.product();
        default -> throw createUnsupportedException(name);
      };
    }
  }
}
