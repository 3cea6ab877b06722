package dev.idempotency.jdbc;

import static java.util.Objects.requireNonNull;

import dev.idempotency.spi.Ack;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads and writes lists of rows for one store call. It splits them into statements, and isolates
 * the rows that are locked or invalid.
 */
final class RecordDao {

  private static final Logger log = LoggerFactory.getLogger(RecordDao.class);

  private static final Duration MAX_TOTAL_LOCK_WAIT = LockWaitMode.MAX_WAIT.multipliedBy(2);

  /** A failed chunk up to this size is retried row by row, and a larger one in halves. */
  private static final int MAX_ROW_BY_ROW_SIZE = 16;

  interface ChunkWriter<T> {
    void write(List<T> chunk, LockWaitMode lockWaitMode) throws SQLException, RowLockedException;
  }

  private final Dialect dialect;
  private final StatementExecutor executor;
  private LockWaitMode lockWaitMode;
  private Duration totalLockWait = Duration.ZERO;

  RecordDao(Dialect dialect, StatementExecutor executor) {
    this(dialect, executor, LockWaitMode.BOUNDED);
  }

  RecordDao(Dialect dialect, StatementExecutor executor, LockWaitMode initialLockWaitMode) {
    this.dialect = dialect;
    this.executor = executor;
    this.lockWaitMode = initialLockWaitMode;
  }

  Map<ByteBuffer, RecordRow> read(List<? extends RowParameters> rows) throws SQLException {
    return read(rows, chunk -> dialect.select(executor, chunk));
  }

  <T extends RowParameters> Map<ByteBuffer, RecordRow> read(
      List<T> rows, SqlFunction<List<T>, List<RecordRow>> select) throws SQLException {
    Map<ByteBuffer, RecordRow> rowsById = new HashMap<>();
    for (List<T> chunk : splitIntoChunks(rows)) {
      select.apply(chunk).forEach(row -> rowsById.put(row.id(), row));
    }
    return rowsById;
  }

  /**
   * Writes the rows in chunks. The rows of a chunk that fails because of a lock or an invalid value
   * are retried in smaller groups, in the caller's order.
   *
   * @param onInvalidRow receives each row that the database rejects; not called in a transaction,
   *     which such an error can abort
   */
  <T extends RowParameters> void write(
      List<T> rows, ChunkWriter<T> writer, BiConsumer<T, SQLException> onInvalidRow)
      throws SQLException {
    Set<T> retries = new HashSet<>();
    for (List<T> chunk : splitIntoChunks(rows)) {
      if (!tryWrite(chunk, writer, onInvalidRow)) {
        retries.addAll(chunk);
      }
    }
    if (retries.isEmpty()) {
      return;
    }
    List<T> remaining = rows.stream().filter(retries::contains).toList();
    int groupSize = remaining.size() > MAX_ROW_BY_ROW_SIZE ? Math.ceilDiv(remaining.size(), 2) : 1;
    for (int start = 0;
        start < remaining.size() && totalLockWait.compareTo(MAX_TOTAL_LOCK_WAIT) < 0;
        start += groupSize) {
      int end = Math.min(start + groupSize, remaining.size());
      write(remaining.subList(start, end), writer, onInvalidRow);
    }
  }

  /** Updates each row. A locked row yields {@code AGAIN}, and an invalid one {@code REJECTED}. */
  <T extends RowParameters> Map<T, Ack> update(
      List<T> rows, Function<List<T>, BoundSql> createSql, BiFunction<T, RecordRow, Ack> getAck)
      throws SQLException {
    Map<T, Ack> acks = new HashMap<>();
    rows.forEach(row -> acks.put(row, Ack.AGAIN));
    write(
        rows,
        (chunk, mode) -> {
          int rowCount = dialect.update(executor, createSql.apply(chunk), chunk, mode);
          collectAcks(chunk, rowCount, getAck, acks);
        },
        (row, e) -> {
          log.warn("The database rejected the update of a record: {}", e.getMessage());
          acks.put(row, Ack.REJECTED);
        });
    return acks;
  }

  /** Completes rows that the transaction has already locked. */
  List<Ack> completeInTransaction(List<CompletionParameters> completions) throws SQLException {
    Map<CompletionParameters, Ack> acks = new HashMap<>();
    for (List<CompletionParameters> chunk : splitIntoChunks(completions)) {
      int rowCount = dialect.completeInTransaction(executor, chunk);
      collectAcks(chunk, rowCount, CompletionParameters::getAck, acks);
    }
    return completions.stream().map(completion -> requireNonNull(acks.get(completion))).toList();
  }

  /** Reads the rows only if {@code rowCount} shows that the update skipped some of them. */
  private <T extends RowParameters> void collectAcks(
      List<T> chunk, int rowCount, BiFunction<T, RecordRow, Ack> getAck, Map<T, Ack> acks)
      throws SQLException {
    if (rowCount == chunk.size()) {
      chunk.forEach(row -> acks.put(row, Ack.DONE));
      return;
    }
    Map<ByteBuffer, RecordRow> rowsById = read(chunk);
    for (T parameters : chunk) {
      RecordRow row = rowsById.get(parameters.getMapKey());
      acks.put(parameters, row == null ? Ack.LOST : getAck.apply(parameters, row));
    }
  }

  /** Returns false if the chunk failed and its rows should be retried. */
  private <T extends RowParameters> boolean tryWrite(
      List<T> chunk, ChunkWriter<T> writer, BiConsumer<T, SQLException> onInvalidRow)
      throws SQLException {
    long startNanos = System.nanoTime();
    try {
      writer.write(chunk, lockWaitMode);
      return true;
    } catch (RowLockedException _) {
      Duration elapsed = Duration.ofNanos(System.nanoTime() - startNanos);
      totalLockWait = totalLockWait.plus(elapsed);
      // In auto-commit mode, a BOUNDED write also times out if the server is merely slow.
      boolean mayBeSlow = lockWaitMode == LockWaitMode.BOUNDED && !executor.isInTransaction();
      lockWaitMode = LockWaitMode.NO_WAIT;
      if (executor.isInTransaction()) {
        executor.extendDeadline(elapsed);
      }
      return chunk.size() == 1 && !mayBeSlow;
    } catch (SQLException e) {
      if (executor.isInTransaction() || !SqlErrors.isCausedByRow(e)) {
        throw e;
      }
      if (chunk.size() == 1) {
        onInvalidRow.accept(chunk.getFirst(), e);
      }
      return chunk.size() == 1;
    }
  }

  /** Sorts the rows by id, and splits them into lists that each fit one statement. */
  private <T extends RowParameters> List<List<T>> splitIntoChunks(List<T> rows) {
    if (rows.size() == 1) {
      return List.of(rows);
    }
    List<List<T>> chunks = new ArrayList<>();
    List<T> chunk = new ArrayList<>();
    long byteCount = 0;
    for (T row : rows.stream().sorted(RowParameters.ID_ORDER).toList()) {
      byteCount += row.estimateSize();
      if (chunks.isEmpty() || !dialect.fitsOneStatement(chunk.size() + 1, byteCount)) {
        chunk = new ArrayList<>();
        chunks.add(chunk);
        byteCount = row.estimateSize();
      }
      chunk.add(row);
    }
    return List.copyOf(chunks);
  }
}
