package dev.idempotency.internal.hash;

import static dev.idempotency.internal.hash.HashTestSupport.assertDistinctHashes;
import static dev.idempotency.internal.hash.HashTestSupport.assertSameHash;
import static dev.idempotency.internal.hash.HashTestSupport.hash;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.MathContext;
import java.net.InetAddress;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.sql.Time;
import java.sql.Timestamp;
import java.time.DayOfWeek;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.Month;
import java.time.MonthDay;
import java.time.OffsetTime;
import java.time.Period;
import java.time.Year;
import java.time.YearMonth;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.chrono.MinguoDate;
import java.time.chrono.ThaiBuddhistDate;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.Comparator;
import java.util.Currency;
import java.util.Date;
import java.util.EnumSet;
import java.util.GregorianCalendar;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.LinkedList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.TimeZone;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Pattern;
import javax.xml.datatype.DatatypeFactory;
import javax.xml.namespace.QName;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@SuppressWarnings({"JavaUtilDate", "JdkObsolete"}) // Requests may contain legacy types.
public class ValueHashTest {

  /** Returns distinct values, including many with minimal differences. */
  public static Object[] createJdkValues() throws Exception {
    LocalDateTime noon = LocalDateTime.of(2024, 10, 27, 12, 0);
    ZonedDateTime ambiguousTime = ZonedDateTime.of(noon.withHour(2), ZoneId.of("Europe/Paris"));
    DatatypeFactory xml = DatatypeFactory.newInstance();
    return new Object[] {
      null,
      "",
      "1",
      "null",
      "?",
      "\ud800",
      "\ud801",
      "\u00e9",
      "e\u0301",
      "\0",
      "\ud83d\ude00",
      '1',
      true,
      false,
      (byte) 1,
      (short) 1,
      1,
      -1,
      1L,
      Long.MIN_VALUE,
      Long.MAX_VALUE,
      1f,
      1d,
      0d,
      -0d,
      Double.NaN,
      BigInteger.ONE,
      BigInteger.TEN.pow(30),
      BigDecimal.ONE,
      BigDecimal.TEN,
      new BigDecimal("0.1"),
      new BigDecimal("1.0000000000000000000001"),
      new UUID(0, 1),
      new UUID(1, 0),
      new byte[0],
      new byte[] {0},
      new byte[] {1},
      new int[] {1},
      new int[] {2},
      new long[] {1},
      new long[] {2},
      new short[] {1},
      new short[] {2},
      new char[] {1},
      new char[] {2},
      new float[] {1},
      new float[] {2},
      new double[] {1},
      new double[] {2},
      new boolean[] {true},
      new boolean[] {false},
      new Integer[] {1},
      new int[][] {{1}, {}},
      new int[][] {{}, {1}},
      Instant.EPOCH,
      Instant.ofEpochSecond(0, 1),
      Instant.ofEpochSecond(1),
      Duration.ZERO,
      Duration.ofNanos(1),
      Duration.ofNanos(-1),
      noon,
      noon.plusNanos(1),
      noon.plusDays(1),
      noon.toLocalDate(),
      LocalDate.MAX,
      noon.toLocalTime(),
      LocalTime.MAX,
      noon.atOffset(ZoneOffset.UTC),
      noon.atOffset(ZoneOffset.ofHours(1)),
      noon.atZone(ZoneOffset.UTC),
      noon.atZone(ZoneId.of("UTC")),
      ambiguousTime,
      ambiguousTime.withLaterOffsetAtOverlap(),
      OffsetTime.MIN,
      OffsetTime.MAX,
      Year.of(1),
      Year.of(2),
      YearMonth.of(1, 1),
      YearMonth.of(1, 2),
      MonthDay.of(1, 1),
      MonthDay.of(1, 2),
      Period.ofYears(1),
      Period.ofMonths(12),
      ZoneOffset.UTC,
      ZoneId.of("UTC"),
      DayOfWeek.MONDAY,
      Month.JANUARY,
      MinguoDate.from(noon),
      ThaiBuddhistDate.from(noon),
      new Date(0),
      new Date(1),
      new java.sql.Date(0),
      new Time(0),
      new Timestamp(0),
      Timestamp.from(Instant.ofEpochSecond(0, 1)),
      GregorianCalendar.from(ambiguousTime),
      GregorianCalendar.from(ambiguousTime.withZoneSameInstant(ZoneOffset.UTC)),
      TimeZone.getTimeZone("UTC"),
      TimeZone.getTimeZone("Asia/Tokyo"),
      xml.newXMLGregorianCalendar("2024-01-01"),
      xml.newXMLGregorianCalendar("2024-01-01Z"),
      new QName("a", "b"),
      new QName("b"),
      URI.create("file:/a"),
      URI.create("file:/b"),
      URI.create("file:/a").toURL(),
      InetAddress.getByAddress(new byte[] {127, 0, 0, 1}),
      InetAddress.getByAddress(new byte[] {127, 0, 0, 2}),
      new File("a"),
      new File("b"),
      Path.of("a"),
      Path.of("b"),
      Locale.ROOT,
      Locale.forLanguageTag("und-Latn"),
      Locale.US,
      Locale.UK,
      Currency.getInstance("EUR"),
      Currency.getInstance("USD"),
      StandardCharsets.UTF_8,
      StandardCharsets.US_ASCII,
      String.class,
      int.class,
      Pattern.compile("a"),
      Pattern.compile("a", Pattern.CASE_INSENSITIVE),
      MathContext.DECIMAL32,
      MathContext.DECIMAL64,
      CharBuffer.wrap("1"),
      new BitSet(),
      BitSet.valueOf(new long[] {1}),
      ByteBuffer.wrap(new byte[] {1, 2}),
      ByteBuffer.wrap(new byte[] {1, 2}, 1, 1),
      Optional.empty(),
      Optional.of(1),
      Optional.of(Optional.empty()),
      OptionalInt.empty(),
      OptionalInt.of(0),
      OptionalLong.empty(),
      OptionalLong.of(0),
      OptionalDouble.empty(),
      OptionalDouble.of(0),
      new AtomicBoolean(),
      new AtomicInteger(1),
      new AtomicLong(1),
      Map.entry(1, 2),
      Map.entry(2, 1),
      List.of(),
      Set.of(),
      Map.of(),
      List.of(1),
      Set.of(1),
      List.of(1, 2),
      List.of(2, 1),
      Set.of(1, 2),
      Map.of(1, 2),
      Map.of(2, 1),
      Map.of(1, 2, 3, 4),
      Map.of(1, 4, 3, 2),
      Collections.singletonMap(1, null),
      Collections.singletonMap(null, 1),
      Collections.singletonList(null),
      Collections.singleton(null),
      Arrays.asList(1, null),
      Arrays.asList(null, 1),
      List.of(List.of(1), 2),
      List.of(List.of(1, 2)),
      List.of("a", "b"),
      List.of("ab", ""),
    };
  }

  @Test
  void differentValuesHaveDifferentHashes() throws Exception {
    assertDistinctHashes(createJdkValues());
  }

  @Test
  void equalValuesHaveEqualHashes() throws Exception {
    assertSameHash(createJdkValues(), createJdkValues());
    assertSameHash(Double.NaN, Double.longBitsToDouble(0x7ff8000000000001L));
    assertSameHash(
        ByteBuffer.wrap(new byte[] {1, 2}, 1, 1), ByteBuffer.allocateDirect(1).put(0, (byte) 2));
    ByteBuffer slice = ByteBuffer.wrap(new byte[] {1, 2, 3, 4}).slice(1, 3).position(1).limit(2);
    assertSameHash(slice, slice.asReadOnlyBuffer());
  }

  @Test
  void doesNotConsumeByteBuffer() {
    ByteBuffer buffer = ByteBuffer.allocate(3);
    hash(buffer);

    assertThat(buffer.remaining()).isEqualTo(3);
  }

  @ParameterizedTest
  @CsvSource({
    "1.1, 1.10",
    "100, 1E+2",
    "0, -0.000",
    "0E+9, 0E-30",
    "-1, -1.000000000000000000000000",
    "-999999999999999999, -999999999999999999.0",
    "1234567890123456789, 1234567890123456789.00",
    "1000E+2147483646, 100E+2147483647"
  })
  void ignoresDecimalScale(BigDecimal first, BigDecimal second) {
    assertSameHash(first, second);
  }

  @Test
  void ignoresCollectionClassAndSetAndMapOrder() {
    List<Integer> descending = List.of(3, 2, 1);
    Map<Integer, Integer> reversed = new TreeMap<>(Comparator.reverseOrder());
    reversed.putAll(Map.of(1, 2, 3, 4));

    assertSameHash(
        descending,
        new ArrayList<>(descending),
        new LinkedList<>(descending),
        new ArrayDeque<>(descending));
    assertSameHash(Set.of(1, 2, 3), new LinkedHashSet<>(descending), new TreeSet<>(descending));
    assertSameHash(new PriorityQueue<>(descending), new PriorityQueue<>(List.of(1, 2, 3)));
    assertSameHash(
        reversed, new HashMap<>(reversed), Map.copyOf(reversed), new ConcurrentHashMap<>(reversed));
    assertSameHash(EnumSet.of(Month.MAY), Set.of(Month.MAY));
  }

  @Test
  void ignoresReferenceSharing() {
    List<String> shared = List.of("a");

    assertSameHash(List.of(shared, shared), List.of(List.of("a"), List.of("a")));
  }
}
