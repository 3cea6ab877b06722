package dev.idempotency.redis;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.idempotency.spi.Claim;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoredRecord;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Encodes keys, records and script arguments. A record is one Redis string:
 *
 * <pre>
 * version:1 createdAt:6 attempt:4 owner:8 requestHash:32 traceLength:1 trace status:1 tail
 * </pre>
 *
 * <p>Numbers are big-endian, and times are milliseconds on the server's clock. While the claim is
 * open, the status is a lowercase letter and the tail is {@code lease:6 leasedAt:6}. After a
 * completion, the status is an uppercase letter and the tail is the outcome. The bytes before the
 * status are the header.
 */
final class RecordFormat {

  private static final int VERSION = 1;
  private static final int HASH_BYTES = 32;
  private static final int MILLIS_BYTES = 6;
  private static final int MAX_TRACE_LENGTH = 64;
  private static final int OWNER_OFFSET = 11;
  private static final int TRACE_LENGTH_OFFSET = 51;
  private static final int OPEN_TAIL_BYTES = 2 * MILLIS_BYTES;
  private static final byte[] EMPTY = {};

  /** The length of the longest record without an outcome. */
  static final int MAX_METADATA_BYTES =
      TRACE_LENGTH_OFFSET + 1 + MAX_TRACE_LENGTH + 1 + OPEN_TAIL_BYTES;

  /** Over 4,000 years. The sum with the server time fits in six bytes. */
  private static final Duration MAX_DURATION = Duration.ofMillis(1L << 47);

  private RecordFormat() {}

  /** Returns {@code <prefix><operation>:<scope>:<key>}; only the key may contain a colon. */
  static byte[] encodeKey(String keyPrefix, RecordId id) {
    return (getOperationPrefix(keyPrefix, id.operation()) + escape(id.scope()) + ':' + id.key())
        .getBytes(UTF_8);
  }

  static String getOperationPrefix(String keyPrefix, String operation) {
    return keyPrefix + escape(operation) + ':';
  }

  /** Decodes the part of a key that follows {@link #getOperationPrefix}. */
  static Optional<RecordId> decodeId(String operation, String keySuffix) {
    int separatorIndex = keySuffix.indexOf(':');
    if (separatorIndex < 0) {
      return Optional.empty();
    }
    String scope = keySuffix.substring(0, separatorIndex).replace("%3A", ":").replace("%25", "%");
    return Optional.of(new RecordId(operation, scope, keySuffix.substring(separatorIndex + 1)));
  }

  private static String escape(String part) {
    return part.replace("%", "%25").replace(":", "%3A");
  }

  /** Returns the bytes of an open record from the owner token to the lease length. */
  static byte[] encodeClaim(Claim claim) {
    byte[] trace = claim.traceId() == null ? EMPTY : claim.traceId().getBytes(US_ASCII);
    if (claim.requestHash().length != HASH_BYTES || trace.length > MAX_TRACE_LENGTH) {
      throw new IllegalArgumentException(
          "requestHash has %d bytes (expected 32) and traceId has %d characters (at most 64)"
              .formatted(claim.requestHash().length, trace.length));
    }
    char status =
        switch (claim.status()) {
          case RUNNING -> 'r';
          case HELD -> 'h';
          default ->
              throw new IllegalArgumentException(
                  "The status of a leased claim must be RUNNING or HELD, but is " + claim.status());
        };
    ByteBuffer buffer =
        ByteBuffer.allocate(Long.BYTES + HASH_BYTES + 1 + trace.length + 1 + MILLIS_BYTES)
            .putLong(claim.owner())
            .put(claim.requestHash())
            .put((byte) trace.length)
            .put(trace)
            .put((byte) status);
    return putMillis(buffer, getLeaseMillis(claim)).array();
  }

  /** Returns the value that claim.lua writes for an absent key at {@code serverMillis}. */
  static byte[] encodeFirstAttempt(Claim claim, long serverMillis) {
    byte[] claimBytes = encodeClaim(claim);
    ByteBuffer buffer = ByteBuffer.allocate(OWNER_OFFSET + claimBytes.length + MILLIS_BYTES);
    putMillis(buffer.put((byte) VERSION), serverMillis).putInt(1).put(claimBytes);
    return putMillis(buffer, serverMillis).array();
  }

  /** Returns the value that complete.lua writes in place of the open record {@code claimValue}. */
  static byte[] encodeCompleted(byte[] claimValue, Completion completion) {
    int headerLength = claimValue.length - OPEN_TAIL_BYTES - 1;
    return ByteBuffer.allocate(headerLength + 1 + completion.outcome().length)
        .put(claimValue, 0, headerLength)
        .put(encodeStatus(completion.status()))
        .put(completion.outcome())
        .array();
  }

  static byte[] encodeOwner(long owner) {
    return ByteBuffer.allocate(Long.BYTES).putLong(owner).array();
  }

  static byte[] encodeOwnerAndStatus(Completion completion) {
    return ByteBuffer.allocate(Long.BYTES + 1)
        .putLong(completion.owner())
        .put(encodeStatus(completion.status()))
        .array();
  }

  static byte[] encodeLease(Claim claim) {
    return putMillis(ByteBuffer.allocate(MILLIS_BYTES), getLeaseMillis(claim)).array();
  }

  static long getLeaseMillis(Claim claim) {
    return toMillis(requireNonNullElse(claim.lease(), MAX_DURATION));
  }

  /** Returns the argument of {@code PX}, which must be positive, or no bytes for no expiry. */
  static byte[] encodeTtl(@Nullable Duration ttl) {
    return ttl == null ? EMPTY : RedisCommand.encodeNumber(Math.max(1, toMillis(ttl)));
  }

  private static long toMillis(Duration duration) {
    return Math.max(0, (duration.compareTo(MAX_DURATION) < 0 ? duration : MAX_DURATION).toMillis());
  }

  /** Decodes a record as of {@code serverMillis}. Returns null if {@code value} is invalid. */
  static @Nullable StoredRecord decode(byte[] value, long serverMillis) {
    if (value.length <= TRACE_LENGTH_OFFSET || value[0] != VERSION) {
      return null;
    }
    int traceLength = Byte.toUnsignedInt(value[TRACE_LENGTH_OFFSET]);
    int statusOffset = TRACE_LENGTH_OFFSET + 1 + traceLength;
    if (value.length <= statusOffset) {
      return null;
    }
    RecordStatus status = decodeStatus(value[statusOffset]);
    boolean open = Character.isLowerCase(value[statusOffset]);
    if (status == null || (open && value.length != statusOffset + 1 + OPEN_TAIL_BYTES)) {
      return null;
    }
    ByteBuffer buffer = ByteBuffer.wrap(value).position(1);
    Instant createdAt = Instant.ofEpochMilli(getMillis(buffer));
    int attempt = buffer.getInt();
    long owner = buffer.getLong();
    byte[] requestHash = new byte[HASH_BYTES];
    buffer.get(requestHash).position(statusOffset + 1);
    return new StoredRecord(
        status,
        requestHash,
        owner,
        attempt,
        open && getMillis(buffer) + getMillis(buffer) > serverMillis,
        createdAt,
        null,
        traceLength == 0 ? null : new String(value, TRACE_LENGTH_OFFSET + 1, traceLength, US_ASCII),
        open ? EMPTY : Arrays.copyOfRange(value, statusOffset + 1, value.length));
  }

  /** Returns the error message for a value that {@link #decode} rejects. */
  static String describeInvalidValue(RecordId id, byte[] value) {
    String problem =
        value.length == 0 || value[0] == VERSION
            ? "is corrupt"
            : "has format version " + Byte.toUnsignedInt(value[0]) + ", not " + VERSION;
    return ("The Redis value for %s %s. If a newer release wrote it, upgrade. If another program"
            + " wrote it, change idempotency.redis.key-prefix. Otherwise delete it with"
            + " Operator.forget")
        .formatted(id, problem);
  }

  private static byte encodeStatus(RecordStatus status) {
    return switch (status) {
      case RUNNING -> 'R';
      case HELD -> 'H';
      case RELEASED -> 'X';
      case COMPLETED -> 'C';
      case FAILED -> 'F';
      case SPENT -> 'S';
    };
  }

  private static @Nullable RecordStatus decodeStatus(byte code) {
    return switch (code) {
      case 'r', 'R' -> RecordStatus.RUNNING;
      case 'h', 'H' -> RecordStatus.HELD;
      case 'X' -> RecordStatus.RELEASED;
      case 'C' -> RecordStatus.COMPLETED;
      case 'F' -> RecordStatus.FAILED;
      case 'S' -> RecordStatus.SPENT;
      default -> null;
    };
  }

  private static ByteBuffer putMillis(ByteBuffer buffer, long millis) {
    return buffer.putShort((short) (millis >>> 32)).putInt((int) millis);
  }

  private static long getMillis(ByteBuffer buffer) {
    return (Short.toUnsignedLong(buffer.getShort()) << 32)
        | Integer.toUnsignedLong(buffer.getInt());
  }
}
