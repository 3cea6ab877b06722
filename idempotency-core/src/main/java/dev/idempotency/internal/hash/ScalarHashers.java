package dev.idempotency.internal.hash;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZonedDateTime;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.BiConsumer;

/** Hashers for the scalar types that have a dedicated tag. */
final class ScalarHashers {

  private static final int MAX_LONG_DIGITS = 18;
  private static final Map<Class<?>, ValueHasher> HASHERS = new HashMap<>();

  static {
    registerHasher(Boolean.class, (v, out) -> writeBoolean(v, out));
    registerHasher(Byte.class, (v, out) -> out.writeTag(HashTag.BYTE).writeSigned(v));
    registerHasher(Short.class, (v, out) -> out.writeTag(HashTag.SHORT).writeSigned(v));
    registerHasher(Long.class, (v, out) -> out.writeTag(HashTag.LONG).writeSigned(v));
    registerHasher(Float.class, (v, out) -> writeFloat(v, out));
    registerHasher(Double.class, (v, out) -> writeDouble(v, out));
    registerHasher(Character.class, (v, out) -> out.writeTag(HashTag.CHAR).writeSigned(v));
    registerHasher(byte[].class, (v, out) -> out.writeTag(HashTag.BYTES).writeBytes(v));
    registerHasher(
        BigInteger.class,
        (v, out) -> out.writeTag(HashTag.BIG_INTEGER).writeBytes(v.toByteArray()));
    HASHERS.put(
        BigDecimal.class, (v, context) -> writeDecimal((BigDecimal) v, context.getWriter()));
    registerHasher(
        UUID.class,
        (v, out) ->
            out.writeTag(HashTag.UUID)
                .writeFixedLong(v.getMostSignificantBits())
                .writeFixedLong(v.getLeastSignificantBits()));
    registerHasher(
        Instant.class,
        (v, out) ->
            out.writeTag(HashTag.INSTANT).writeSigned(v.getEpochSecond()).writeSigned(v.getNano()));
    registerHasher(
        Duration.class,
        (v, out) ->
            out.writeTag(HashTag.DURATION).writeSigned(v.toSeconds()).writeSigned(v.toNanosPart()));
    registerHasher(
        LocalDate.class, (v, out) -> out.writeTag(HashTag.DATE).writeSigned(v.toEpochDay()));
    registerHasher(
        LocalTime.class, (v, out) -> out.writeTag(HashTag.TIME).writeSigned(v.toNanoOfDay()));
    registerHasher(
        LocalDateTime.class, (v, out) -> writeDateTime(v, out.writeTag(HashTag.DATE_TIME)));
    registerHasher(
        OffsetDateTime.class,
        (v, out) ->
            writeDateTime(v.toLocalDateTime(), out.writeTag(HashTag.OFFSET_DATE_TIME))
                .writeSigned(v.getOffset().getTotalSeconds()));
    registerHasher(
        ZonedDateTime.class,
        (v, out) ->
            writeDateTime(v.toLocalDateTime(), out.writeTag(HashTag.ZONED_DATE_TIME))
                .writeSigned(v.getOffset().getTotalSeconds())
                .writeText(v.getZone().getId()));
  }

  private ScalarHashers() {}

  static Optional<ValueHasher> findHasher(Class<?> type) {
    return Optional.ofNullable(HASHERS.get(type));
  }

  static void writeBoolean(boolean value, DigestWriter out) {
    out.writeTag(HashTag.BOOLEAN).writeSigned(value ? 1 : 0);
  }

  static void writeFloat(float value, DigestWriter out) {
    out.writeTag(HashTag.FLOAT).writeSigned(Float.floatToIntBits(value));
  }

  static void writeDouble(double value, DigestWriter out) {
    out.writeTag(HashTag.DOUBLE).writeFixedLong(Double.doubleToLongBits(value));
  }

  /** Avoids {@code stripTrailingZeros}, which takes quadratic time and can overflow the scale. */
  static void writeDecimal(BigDecimal value, DigestWriter out) {
    long exponent = -(long) value.scale();
    if (value.precision() <= MAX_LONG_DIGITS) {
      writeDecimal(value.scaleByPowerOfTen(value.scale()).longValue(), exponent, out);
      return;
    }
    String digits = value.unscaledValue().toString();
    int end = digits.length();
    while (digits.charAt(end - 1) == '0') {
      end--;
      exponent++;
    }
    if (end - (value.signum() < 0 ? 1 : 0) <= MAX_LONG_DIGITS) {
      writeDecimal(Long.parseLong(digits, 0, end, 10), exponent, out);
    } else {
      out.writeTag(HashTag.LONG_DECIMAL).writeText(digits.substring(0, end)).writeSigned(exponent);
    }
  }

  private static void writeDecimal(long digits, long exponent, DigestWriter out) {
    while (digits != 0 && digits % 10 == 0) {
      digits /= 10;
      exponent++;
    }
    out.writeTag(HashTag.DECIMAL).writeSigned(digits).writeSigned(digits == 0 ? 0 : exponent);
  }

  private static DigestWriter writeDateTime(LocalDateTime time, DigestWriter out) {
    return out.writeSigned(time.toLocalDate().toEpochDay())
        .writeSigned(time.toLocalTime().toNanoOfDay());
  }

  private static <T> void registerHasher(Class<T> type, BiConsumer<T, DigestWriter> writer) {
    HASHERS.put(type, (value, context) -> writer.accept(type.cast(value), context.getWriter()));
  }
}
