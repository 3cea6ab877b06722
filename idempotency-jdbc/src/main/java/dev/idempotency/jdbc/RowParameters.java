package dev.idempotency.jdbc;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.Comparator;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The values that one row contributes to a statement. Durations are in microseconds. */
class RowParameters {

  /** Statements that lock rows in the same order cannot deadlock each other. */
  static final Comparator<RowParameters> ID_ORDER = (a, b) -> Arrays.compareUnsigned(a.id, b.id);

  /** Keeps each timestamp within the range of every database. */
  private static final Duration MAX_DURATION = ChronoUnit.MILLENNIA.getDuration();

  private static final long MAX_TTL_MARGIN_MICROS = 1_000_000;

  private final byte[] id;

  RowParameters(byte[] id) {
    this.id = id;
  }

  final byte[] getId() {
    return id;
  }

  /** Returns the id in a form that is compared by content. */
  final ByteBuffer getMapKey() {
    return ByteBuffer.wrap(id);
  }

  /** Returns the approximate number of bytes that this row adds to a statement. */
  int estimateSize() {
    return 256;
  }

  static @Nullable Long toMicros(@Nullable Duration duration) {
    return duration == null
        ? null
        : TimeUnit.MICROSECONDS.convert(
            duration.compareTo(MAX_DURATION) < 0 ? duration : MAX_DURATION);
  }

  /**
   * Returns {@code ttl} plus min({@code ttl} / 100, 1 s). A completion within that margin keeps the
   * expiry of its claim, and so does not update the expiry index.
   */
  static @Nullable Long toMicrosWithMargin(@Nullable Duration ttl) {
    Long micros = toMicros(ttl);
    return micros == null ? null : micros + Math.min(micros / 100, MAX_TTL_MARGIN_MICROS);
  }
}
