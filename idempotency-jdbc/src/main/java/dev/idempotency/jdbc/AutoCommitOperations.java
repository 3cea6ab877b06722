package dev.idempotency.jdbc;

import static java.util.Objects.requireNonNullElse;

import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.StoredRecord;
import java.nio.ByteBuffer;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.springframework.dao.TransientDataAccessResourceException;

/** Executes the calls that are outside any transaction, on the store's own connections. */
final class AutoCommitOperations implements AutoCloseable {

  /** Above this share of duplicates, a claim reads before it writes. */
  private static final double READ_FIRST_THRESHOLD = 0.75;

  private static final double SMOOTHING_FACTOR = 0.125;
  private static final int MAX_LOCKED_IDS = 10_000;

  /** The ids whose last claim was blocked by a lock. Their retries do not wait for it again. */
  private final Set<RecordId> lockedIds = ConcurrentHashMap.newKeySet();

  private final Dialect dialect;
  private final SqlStatements statements;
  private final LeaseConnections connections;
  private final LeaseConnections renewalConnection;

  /** A moving average. A lost update affects only the order of statements, not their results. */
  private volatile double duplicateRatio;

  private volatile @Nullable Dialect sessionDialect;

  AutoCommitOperations(
      Dialect dialect, LeaseConnections connections, LeaseConnections renewalConnection) {
    this.dialect = dialect;
    this.statements = dialect.getStatements();
    this.connections = connections;
    this.renewalConnection = renewalConnection;
  }

  List<ClaimResult> claim(List<Claim> claims) throws SQLException {
    double ratio = duplicateRatio;
    LockWaitMode lockWaitMode =
        claims.size() == 1 && !lockedIds.isEmpty() && lockedIds.remove(claims.getFirst().id())
            ? LockWaitMode.NO_WAIT
            : LockWaitMode.BOUNDED;
    AtomicInteger sendCount = new AtomicInteger();
    List<ClaimResult> results =
        connections.execute(executor -> {
          sendCount.incrementAndGet();
          return new ClaimExecutor(getSessionDialect(executor), executor, lockWaitMode)
              .claim(claims, ratio > READ_FIRST_THRESHOLD);
        });
    double duplicateCount = 0;
    for (int index = 0; index < results.size(); index++) {
      if (results.get(index) instanceof ClaimResult.Found) {
        duplicateCount++;
      } else if (results.get(index) instanceof ClaimResult.Locked) {
        addLockedId(claims.get(index).id());
      }
    }
    duplicateRatio = ratio + (duplicateCount / results.size() - ratio) * SMOOTHING_FACTOR;
    return sendCount.get() > 1
        ? results.stream().map(AutoCommitOperations::replaceLockedWithFailed).toList()
        : results;
  }

  /** A resent claim can be blocked by its own first write, which may still commit. */
  private static ClaimResult replaceLockedWithFailed(ClaimResult result) {
    return result instanceof ClaimResult.Locked
        ? new ClaimResult.Failed(
            new TransientDataAccessResourceException(
                "JdbcStore.claim is unconfirmed: its connection failed, and the resent claim was"
                    + " blocked by a lock that the first request may hold. Retry the call."))
        : result;
  }

  List<Ack> complete(List<Completion> completions) throws SQLException {
    List<CompletionParameters> rows = completions.stream().map(CompletionParameters::new).toList();
    // An oversized packet would fail the whole statement, and close a MariaDB connection.
    List<CompletionParameters> accepted =
        rows.stream()
            .filter(row -> row.getOutcome().length <= dialect.getMaxOutcomeBytes())
            .toList();
    Map<CompletionParameters, Ack> acks =
        connections.execute(executor ->
            new RecordDao(getSessionDialect(executor), executor)
                .update(accepted, statements::complete, CompletionParameters::getAck));
    return rows.stream().map(row -> acks.getOrDefault(row, Ack.REJECTED)).toList();
  }

  List<Ack> renew(List<Claim> claims) throws SQLException {
    IdColumnFormat format = dialect.getIdColumnFormat();
    List<ClaimParameters> rows =
        claims.stream().map(claim -> new ClaimParameters(claim, format)).toList();
    Map<ClaimParameters, Ack> acks =
        renewalConnection.execute(executor ->
            new RecordDao(getSessionDialect(executor), executor)
                .update(rows, statements::renew, ClaimParameters::getRenewalAck));
    return rows.stream().map(row -> acks.getOrDefault(row, Ack.AGAIN)).toList();
  }

  List<Optional<StoredRecord>> find(List<RecordId> ids) throws SQLException {
    List<RowParameters> rows = ids.stream().map(id -> new RowParameters(id.digest())).toList();
    Map<ByteBuffer, RecordRow> rowsById = read(rows);
    List<Optional<StoredRecord>> records = new ArrayList<>(ids.size());
    for (int index = 0; index < ids.size(); index++) {
      RecordRow row = rowsById.get(rows.get(index).getMapKey());
      records.add(
          row == null || row.expired()
              ? Optional.empty()
              : Optional.of(row.requireRecord(ids.get(index))));
    }
    return List.copyOf(records);
  }

  List<RecordId> list(String operation, boolean heldOnly, int limit) throws SQLException {
    String column = dialect.getIdColumnFormat().format(operation);
    BoundSql sql =
        heldOnly ? statements.listHeld(column, limit) : statements.listAll(column, limit);
    // Oracle stores the empty scope as NULL.
    SqlFunction<ResultSet, Optional<RecordId>> parseId =
        row ->
            IdColumnFormat.parse(
                row.getBytes(1),
                operation,
                requireNonNullElse(row.getString(2), ""),
                row.getString(3));
    return connections
        .execute(executor -> getSessionDialect(executor).query(executor, sql, parseId))
        .stream()
        .flatMap(Optional::stream)
        .toList();
  }

  /** Returns the number of deleted rows. */
  int delete(RecordId id) throws SQLException {
    RowParameters row = new RowParameters(id.digest());
    return connections.execute(executor -> {
      try {
        return getSessionDialect(executor)
            .update(executor, statements.delete(row), List.of(row), LockWaitMode.BOUNDED);
      } catch (RowLockedException e) {
        throw new SQLException("Cannot delete " + id + " while a transaction locks it", e);
      }
    });
  }

  Map<ByteBuffer, RecordRow> read(List<? extends RowParameters> rows) throws SQLException {
    return connections.execute(
        executor -> new RecordDao(getSessionDialect(executor), executor).read(rows));
  }

  Optional<String> findNonDurableSetting() throws SQLException {
    return connections.execute(executor -> dialect.findNonDurableSetting(executor.getConnection()));
  }

  @Override
  public void close() {
    connections.close();
    renewalConnection.close();
  }

  /**
   * The application's pool can override the isolation level of its sessions, while lease
   * connections keep the default. Detected on first use, because they open on demand.
   */
  private Dialect getSessionDialect(StatementExecutor executor) throws SQLException {
    Dialect detected = sessionDialect;
    if (detected == null) {
      detected = dialect.adaptToSession(executor.getConnection());
      sessionDialect = detected;
    }
    return detected;
  }

  private void addLockedId(RecordId id) {
    if (lockedIds.size() >= MAX_LOCKED_IDS) {
      lockedIds.clear();
    }
    lockedIds.add(id);
  }
}
