package dev.idempotency.jdbc;

import static java.util.Objects.requireNonNullElse;

import dev.idempotency.spi.PermanentStoreException;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoredRecord;
import java.nio.ByteBuffer;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A row as it was read.
 *
 * @param record null if the row is corrupt
 * @param leased whether the row holds a leased claim that is not completed, even an expired one
 */
record RecordRow(
    ByteBuffer id,
    @Nullable String status,
    long owner,
    @Nullable StoredRecord record,
    boolean leased,
    boolean expired) {

  private static final byte[] EMPTY = {};
  private static final Map<String, RecordStatus> STATUSES = new HashMap<>();

  static {
    Arrays.stream(RecordStatus.values()).forEach(status -> STATUSES.put(status.name(), status));
  }

  /** Reads the current row of {@link SqlStatements#select}. */
  static RecordRow read(ResultSet result) throws SQLException {
    ByteBuffer id = ByteBuffer.wrap(result.getBytes(1));
    boolean expired = result.getBoolean(2);
    boolean leaseAlive = result.getBoolean(3);
    boolean leased = !result.wasNull();
    String statusName = result.getString(4);
    RecordStatus status = STATUSES.get(statusName);
    byte[] requestHash = requireNonNullElse(result.getBytes(5), EMPTY);
    long owner = result.getLong(6);
    int attempt = result.getInt(7);
    if (status == null || requestHash.length != 32 || attempt < 1) {
      return new RecordRow(id, statusName, owner, null, leased, expired);
    }
    long remainingMicros = result.getLong(11);
    Duration expiresIn = result.wasNull() ? null : Duration.of(remainingMicros, ChronoUnit.MICROS);
    StoredRecord record =
        new StoredRecord(
            status,
            requestHash,
            owner,
            attempt,
            leaseAlive,
            Instant.EPOCH.plus(result.getLong(8), ChronoUnit.MICROS),
            expiresIn,
            result.getString(9),
            requireNonNullElse(result.getBytes(10), EMPTY));
    return new RecordRow(id, statusName, owner, record, leased, expired);
  }

  StoredRecord requireRecord(RecordId recordId) {
    if (record == null) {
      throw new PermanentStoreException(
          "Cannot read %s: %s".formatted(recordId, describeCorruption()), null);
    }
    return record;
  }

  String describeCorruption() {
    String problem =
        STATUSES.containsKey(status)
            ? "an invalid request_hash or attempt"
            : "the unknown status '" + status + "'";
    return "its row has " + problem + "; correct the row, or delete it with Operator.forget";
  }
}
