package dev.idempotency.jdbc;

import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Deletes expired rows in small transactions. It selects them without locks, then locks and deletes
 * them by primary key if they are still expired. It skips locked rows, so it neither waits for nor
 * deadlocks with a caller or another instance.
 */
final class ExpiredRecordPurger implements AutoCloseable {

  private static final Logger log = LoggerFactory.getLogger(ExpiredRecordPurger.class);

  private interface DatabaseTask {
    long run(Dialect dialect, StatementExecutor executor) throws SQLException;
  }

  private record ExpiredRow(RowParameters row, long expiry) {}

  private record BatchResult(List<ExpiredRow> selected, int deletedCount) {}

  private final DataSourceRegistry registry;
  private final Duration timeout;
  private final JdbcExecutors executors;
  private final StatementTimeoutMonitor monitor;
  private volatile Future<?> nextRun = CompletableFuture.completedFuture(true);
  private volatile Future<?> currentRun = CompletableFuture.completedFuture(true);
  private volatile boolean closed;

  ExpiredRecordPurger(
      DataSourceRegistry registry,
      Duration timeout,
      JdbcExecutors executors,
      StatementTimeoutMonitor monitor) {
    this.registry = registry;
    this.timeout = timeout;
    this.executors = executors;
    this.monitor = monitor;
  }

  /** Purges repeatedly, with {@code interval} between the end of a run and the next start. */
  void scheduleRuns(Duration interval) {
    if (!closed) {
      nextRun =
          executors.schedule(interval, () -> executors.startThread(() -> runScheduled(interval)));
    }
  }

  long purge() throws SQLException {
    return sumOverDatabases("purge", this::deleteAllBatches);
  }

  long countExpired() throws SQLException {
    return sumOverDatabases(
        "read",
        (dialect, executor) ->
            executor.executeInNewTransaction(_ -> {
              BoundSql sql = dialect.getStatements().countExpired();
              return executor.query(StatementWrapper.NONE, sql, row -> row.getLong(1)).getFirst();
            }));
  }

  /** Waits for the batch in progress, so that the application can then close the DataSource. */
  @Override
  public void close() {
    closed = true;
    nextRun.cancel(false);
    try {
      JdbcExecutors.awaitResult(currentRun, QueryDeadline.start(timeout));
    } catch (SQLException e) {
      log.debug("The purge did not stop within {}", timeout, e);
    }
  }

  private void runScheduled(Duration interval) {
    CompletableFuture<Boolean> finished = new CompletableFuture<>();
    currentRun = finished;
    try {
      if (!closed) {
        log.debug("Purged {} expired records", purge());
      }
    } catch (SQLException | RuntimeException e) {
      log.warn("Could not purge expired records; the next attempt is in {}", interval, e);
    } finally {
      finished.complete(true);
      scheduleRuns(interval);
    }
  }

  /** Runs the task on every writable database, even if it fails on one. */
  private long sumOverDatabases(String action, DatabaseTask task) throws SQLException {
    long sum = 0;
    SQLException failure = null;
    for (DataSourceInspector database : registry.getDatabases()) {
      try {
        sum += runIfWritable(database, task);
      } catch (SQLException | RuntimeException e) {
        SQLException databaseFailure =
            new SQLException("Could not " + action + " " + database.describeDatabase(), e);
        if (failure == null) {
          failure = databaseFailure;
        } else {
          failure.addSuppressed(databaseFailure);
        }
      }
    }
    if (failure != null) {
      throw failure;
    }
    return sum;
  }

  private long runIfWritable(DataSourceInspector database, DatabaseTask task) throws SQLException {
    try (Connection connection =
            executors.openConnection(
                database.getConnectionSupplier(), QueryDeadline.start(timeout));
        StatementExecutor executor =
            new StatementExecutor(connection, QueryDeadline.start(timeout), monitor, null)) {
      Dialect dialect =
          executor.executeInNewTransaction(_ -> registry.getDialect(executor.getConnection()));
      return executor.executeInNewTransaction(_ -> dialect.isReadOnly(executor.getConnection()))
          ? 0
          : task.run(dialect, executor);
    }
  }

  private long deleteAllBatches(Dialect dialect, StatementExecutor executor) throws SQLException {
    long deletedCount = 0;
    // Keeps a batch from selecting the rows that earlier batches deleted or skipped.
    long minExpiry = 0;
    while (!closed) {
      long start = minExpiry;
      executor.restartDeadline();
      BatchResult batch =
          executor.executeInNewTransaction(_ -> deleteBatch(dialect, executor, start));
      deletedCount += batch.deletedCount;
      if (batch.selected.size() < SqlStatements.PURGE_BATCH_SIZE) {
        break;
      }
      long lastExpiry = batch.selected.getLast().expiry;
      minExpiry = lastExpiry == start && batch.deletedCount == 0 ? lastExpiry + 1 : lastExpiry;
    }
    return deletedCount;
  }

  private static BatchResult deleteBatch(
      Dialect dialect, StatementExecutor executor, long minExpiry) throws SQLException {
    SqlStatements statements = dialect.getStatements();
    dialect.beginPurge(executor);
    List<ExpiredRow> selected =
        executor.query(
            StatementWrapper.NONE,
            statements.selectExpired(minExpiry),
            row -> new ExpiredRow(new RowParameters(row.getBytes(1)), row.getLong(2)));
    if (selected.isEmpty()) {
      return new BatchResult(selected, 0);
    }
    return new BatchResult(
        selected, dialect.deleteExpired(executor, selected.stream().map(ExpiredRow::row).toList()));
  }
}
