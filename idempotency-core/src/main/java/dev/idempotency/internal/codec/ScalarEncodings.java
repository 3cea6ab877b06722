package dev.idempotency.internal.codec;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.net.MalformedURLException;
import java.net.URL;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.Date;
import java.util.GregorianCalendar;
import java.util.List;
import java.util.Locale;
import java.util.TimeZone;

/** Encodings of the {@link ScalarSerializers} types that consist of several values. */
@SuppressWarnings("JavaUtilDate")
final class ScalarEncodings {

  private ScalarEncodings() {}

  static void putBooleans(ByteBuffer bytes, boolean[] values) {
    for (boolean value : values) {
      bytes.put((byte) (value ? 1 : 0));
    }
  }

  static void getBooleans(ByteBuffer bytes, boolean[] values) {
    for (int i = 0; i < values.length; i++) {
      values[i] = bytes.get() != 0;
    }
  }

  /** The lowest bit of the header is set if the unscaled value has more than 18 digits. */
  static void writeDecimal(BigDecimal value, BinaryWriter out) {
    if (value.precision() <= 18) {
      out.writeLong(2L * value.scale());
      out.writeLong(value.scaleByPowerOfTen(value.scale()).longValue());
    } else {
      out.writeLong(2L * value.scale() + 1);
      out.writeBytes(value.unscaledValue().toByteArray());
    }
  }

  static BigDecimal readDecimal(BinaryReader in) {
    long header = in.readLong();
    int scale = Math.toIntExact(header >> 1);
    return (header & 1) == 0
        ? BigDecimal.valueOf(in.readLong(), scale)
        : new BigDecimal(new BigInteger(in.readBytes()), scale);
  }

  /** A language tag cannot represent an ill-formed locale, such as {@code Locale.of("en_US")}. */
  static void writeLocale(Locale locale, BinaryWriter out) {
    boolean hasTag = Locale.forLanguageTag(locale.toLanguageTag()).equals(locale);
    out.writeBoolean(hasTag);
    (hasTag
            ? List.of(locale.toLanguageTag())
            : List.of(locale.getLanguage(), locale.getCountry(), locale.getVariant()))
        .forEach(out::writeString);
  }

  static Locale readLocale(BinaryReader in) {
    return in.readBoolean()
        ? Locale.forLanguageTag(in.readString())
        : Locale.of(in.readString(), in.readString(), in.readString());
  }

  @SuppressWarnings("deprecation") // URI.toURL() would reject a URL that contains a space.
  static URL parseUrl(String text) {
    try {
      return new URL(text);
    } catch (MalformedURLException e) {
      throw SerializationException.wrap(e);
    }
  }

  static String getZoneId(TimeZone zone) {
    if (!TimeZone.getTimeZone(zone.getID()).equals(zone)) {
      throw new SerializationException(
          "the time zone " + zone.getID() + " has custom rules",
          "Use a zone from TimeZone.getTimeZone(id).");
    }
    return zone.getID();
  }

  static void writeCalendar(GregorianCalendar value, BinaryWriter out) {
    out.writeString(getZoneId(value.getTimeZone()));
    out.writeLong(value.getGregorianChange().getTime());
    out.writeBoolean(value.isLenient());
    out.writeLong(value.getFirstDayOfWeek());
    out.writeLong(value.getMinimalDaysInFirstWeek());
    out.writeLong(value.getTimeInMillis());
  }

  static GregorianCalendar readCalendar(BinaryReader in) {
    GregorianCalendar value = new GregorianCalendar(TimeZone.getTimeZone(in.readString()));
    value.setGregorianChange(new Date(in.readLong()));
    value.setLenient(in.readBoolean());
    value.setFirstDayOfWeek(in.readInt());
    value.setMinimalDaysInFirstWeek(in.readInt());
    value.setTimeInMillis(in.readLong());
    return value;
  }

  static void writeInstant(Instant value, BinaryWriter out) {
    out.writeLong(value.getEpochSecond());
    out.writeLong(value.getNano());
  }

  static Instant readInstant(BinaryReader in) {
    return Instant.ofEpochSecond(in.readLong(), in.readLong());
  }

  static void writeDateTime(LocalDateTime value, BinaryWriter out) {
    writeInstant(value.toInstant(ZoneOffset.UTC), out);
  }

  static LocalDateTime readDateTime(BinaryReader in) {
    return LocalDateTime.ofEpochSecond(in.readLong(), in.readInt(), ZoneOffset.UTC);
  }

  static void writeOffsetDateTime(OffsetDateTime value, BinaryWriter out) {
    writeDateTime(value.toLocalDateTime(), out);
    out.writeLong(value.getOffset().getTotalSeconds());
  }

  static OffsetDateTime readOffsetDateTime(BinaryReader in) {
    return OffsetDateTime.of(readDateTime(in), ZoneOffset.ofTotalSeconds(in.readInt()));
  }

  static void writeZonedDateTime(ZonedDateTime value, BinaryWriter out) {
    writeOffsetDateTime(value.toOffsetDateTime(), out);
    out.writeString(value.getZone().getId());
  }

  /**
   * Resolves strictly, because changed zone rules would otherwise shift the local time or the
   * instant.
   */
  static ZonedDateTime readZonedDateTime(BinaryReader in) {
    OffsetDateTime time = readOffsetDateTime(in);
    return ZonedDateTime.ofStrict(
        time.toLocalDateTime(), time.getOffset(), ZoneId.of(in.readString()));
  }
}
