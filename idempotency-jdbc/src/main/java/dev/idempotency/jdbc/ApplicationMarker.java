package dev.idempotency.jdbc;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.TransactionAbortedException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reads and writes the record whose outcome is the name of the application that owns the table. */
record ApplicationMarker(
    DataSourceRegistry registry, Duration timeout, StatementTimeoutMonitor monitor) {

  private static final Logger log = LoggerFactory.getLogger(ApplicationMarker.class);
  private static final RecordId ID = new RecordId("idempotency.application", "", "owner");
  private static final Duration RETRY_DELAY = Duration.ofMillis(20);

  private interface MarkerTask {
    Optional<String> run(Connection connection, Dialect dialect) throws SQLException;
  }

  Optional<String> findOwner() throws SQLException {
    return collectOwners(this::readOwner).stream().findFirst();
  }

  /** Writes no marker if any database belongs to another application. */
  String register(String name) throws SQLException {
    Optional<String> otherOwner = findOther(collectOwners(this::readOwner), name);
    if (otherOwner.isEmpty()) {
      MarkerTask insert = (connection, dialect) -> insertIfAbsent(connection, dialect, name);
      otherOwner = findOther(collectOwners(insert), name);
    }
    return otherOwner.orElse(name);
  }

  private static Optional<String> findOther(List<String> owners, String name) {
    return owners.stream().filter(owner -> !owner.equals(name)).findFirst();
  }

  private Optional<String> readOwner(Connection connection, Dialect dialect) throws SQLException {
    try (StatementExecutor executor =
        new StatementExecutor(connection, QueryDeadline.start(timeout), monitor, null)) {
      return dialect.select(executor, List.of(new RowParameters(ID.digest()))).stream()
          .map(row -> new String(row.requireRecord(ID).outcome(), UTF_8))
          .findFirst();
    }
  }

  private Optional<String> insertIfAbsent(Connection connection, Dialect dialect, String name)
      throws SQLException {
    QueryDeadline deadline = QueryDeadline.start(timeout);
    Optional<String> owner = readOwner(connection, dialect);
    while (owner.isEmpty() && !dialect.isReadOnly(connection)) {
      JdbcTransactionState transaction = new JdbcTransactionState(dialect, null);
      try (StatementExecutor executor =
          new StatementExecutor(connection, deadline, monitor, transaction)) {
        if (executor.executeInNewTransaction(_ -> tryInsert(executor, dialect, name))) {
          return Optional.of(name);
        }
      } catch (TransactionAbortedException e) {
        log.debug("Another instance is writing the application marker", e);
      }
      LockSupport.parkNanos(RETRY_DELAY.toNanos());
      owner = readOwner(connection, dialect);
    }
    return owner;
  }

  private static boolean tryInsert(StatementExecutor executor, Dialect dialect, String name)
      throws SQLException {
    long token = ThreadLocalRandom.current().nextLong();
    Claim claim = new Claim(ID, new byte[32], token, RecordStatus.COMPLETED, null, null, null);
    ClaimExecutor claims = new ClaimExecutor(dialect, executor, LockWaitMode.BOUNDED);
    if (!(claims.claim(List.of(claim), false).getFirst() instanceof ClaimResult.Won)) {
      return false;
    }
    Completion completion =
        new Completion(ID, token, RecordStatus.COMPLETED, name.getBytes(UTF_8), null);
    dialect.completeInTransaction(executor, List.of(new CompletionParameters(completion)));
    return true;
  }

  private List<String> collectOwners(MarkerTask task) throws SQLException {
    List<String> owners = new ArrayList<>();
    for (DataSourceInspector database : registry.getDatabases()) {
      Connection connection;
      try {
        connection = database.getDataSource().getConnection();
      } catch (SQLException | RuntimeException e) {
        if (!database.mayRoute()) {
          throw e;
        }
        log.debug("{} provides no connection to a thread without a route", database, e);
        continue;
      }
      try (connection) {
        DataSourceRegistry.executeInAutoCommitMode(
                connection,
                _ -> {
                  Dialect dialect = registry.getDialect(connection);
                  boolean replica = database.getRoute() != null && dialect.isReadOnly(connection);
                  return replica ? Optional.<String>empty() : task.run(connection, dialect);
                })
            .ifPresent(owners::add);
      }
    }
    return owners;
  }
}
