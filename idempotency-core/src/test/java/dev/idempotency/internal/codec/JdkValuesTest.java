package dev.idempotency.internal.codec;

import static dev.idempotency.internal.codec.CodecTestSupport.replay;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.UnstorableResultException;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.net.URI;
import java.time.DayOfWeek;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.Month;
import java.time.MonthDay;
import java.time.OffsetDateTime;
import java.time.Period;
import java.time.Year;
import java.time.YearMonth;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Collection;
import java.util.Comparator;
import java.util.Currency;
import java.util.Date;
import java.util.Deque;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.GregorianCalendar;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import java.util.SortedSet;
import java.util.TimeZone;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.UUID;
import java.util.Vector;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.core.ParameterizedTypeReference;
import org.springframework.util.LinkedCaseInsensitiveMap;

@SuppressWarnings({"JavaUtilDate", "JdkObsolete", "UnnecessaryStringBuilder"})
public class JdkValuesTest {

  public static Stream<Object> createValues() {
    ZonedDateTime overlap =
        ZonedDateTime.of(2024, 10, 27, 2, 30, 0, 123_456_789, ZoneId.of("Europe/Berlin"));
    return Stream.of(
        "",
        "naïve \u0000 😀",
        "lone \uD800 and \uDC00",
        true,
        7,
        7L,
        Long.MIN_VALUE,
        (short) -7,
        (byte) -7,
        '\uFFFF',
        Double.NaN,
        -0.0,
        Double.NEGATIVE_INFINITY,
        0.1f,
        new BigInteger("-123456789012345678901234567890"),
        new BigDecimal("1.10"),
        new BigDecimal("1E+3"),
        new BigDecimal("-9223372036854775808.123"),
        UUID.fromString("123e4567-e89b-12d3-a456-426614174000"),
        URI.create("urn:order:1"),
        Currency.getInstance("CHF"),
        UTF_8,
        Locale.forLanguageTag("zh-Hant-TW-u-ca-roc"),
        Locale.of("en_US"),
        BitSet.valueOf(new long[] {5, 9}),
        OptionalInt.of(3),
        OptionalLong.empty(),
        OptionalDouble.of(0.1),
        Optional.of(5L),
        Optional.empty(),
        Instant.MAX,
        Instant.ofEpochSecond(-1, 1),
        LocalDate.MIN,
        LocalTime.MAX,
        LocalDateTime.MAX,
        OffsetDateTime.MIN,
        overlap,
        overlap.withLaterOffsetAtOverlap(),
        overlap.toOffsetDateTime().toOffsetTime(),
        Duration.ofNanos(-1),
        Period.of(1, -14, 40),
        Year.of(-5),
        YearMonth.of(12345, 2),
        MonthDay.of(2, 29),
        ZoneId.of("Asia/Kolkata"),
        ZoneOffset.ofHours(-3),
        DayOfWeek.MONDAY,
        new Date(1_700_000_000_123L),
        new java.sql.Date(1_700_000_000_123L),
        new java.sql.Time(1_123L),
        java.sql.Timestamp.from(overlap.toInstant()),
        TimeZone.getTimeZone("Asia/Tokyo"),
        GregorianCalendar.from(overlap),
        new byte[] {0, -1},
        new char[] {'a', '\uD800'},
        new short[] {-1, 2},
        new int[] {-1, 2},
        new long[] {-1, 2},
        new float[] {Float.NaN},
        new double[] {-0.0},
        new boolean[] {true, false},
        new int[][] {{1}, null, {}});
  }

  @Test
  void preservesClassAndPrecision() {
    assertThat(createValues())
        .allSatisfy(value ->
            assertThat(replay(value, Object.class)).hasSameClassAs(value).isEqualTo(value));
  }

  @Test
  void preservesStateOfValuesWithoutEquals() throws IOException {
    var url = URI.create("file:/orders?id=1#top").toURL();
    assertThat(
            List.<Object>of(
                new StringBuilder("a"),
                new AtomicInteger(-1),
                new AtomicLong(2),
                new AtomicBoolean(true),
                url))
        .allSatisfy(value ->
            assertThat(replay(value, Object.class))
                .hasSameClassAs(value)
                .hasToString(value.toString()));
  }

  @Test
  void preservesValuesAndOrderOfUntypedMap() {
    Map<String, Object> map = new LinkedHashMap<>();
    map.put("z", 1L);
    map.put(null, null);
    map.put("a", List.of(1, Set.of(2L), Map.of(3, new BigDecimal("4.0")), Map.entry("k", 5L)));

    assertThat(replay(map, new ParameterizedTypeReference<Map<String, Object>>() {}))
        .containsExactlyEntriesOf(map);
  }

  @Test
  void preservesArrayComponentType() {
    Object names = new String[][] {{"a", null}};

    assertThat(replay(names, Object.class)).hasSameClassAs(names).isEqualTo(names);
  }

  @Test
  void preservesHashSetIterationOrder() {
    Set<Integer> sparse = new HashSet<>(1024);
    sparse.addAll(List.of(1, 16, 33, 512));

    assertThat(replay(sparse, new ParameterizedTypeReference<Set<Integer>>() {}))
        .containsExactlyElementsOf(sparse);
  }

  @Test
  void preservesJdkComparator() {
    Map<String, Integer> map = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    map.put("Total", 3);

    assertThat(replay(map, new ParameterizedTypeReference<Map<String, Integer>>() {}).get("TOTAL"))
        .isEqualTo(3);
  }

  @Test
  void preservesOrderOfCustomComparatorUnlessDeclaredSorted() {
    SortedSet<String> byLength = new TreeSet<>(Comparator.comparingInt(String::length));
    byLength.addAll(List.of("aaa", "z", "mm"));

    assertThat(replay(byLength, new ParameterizedTypeReference<Set<String>>() {}))
        .containsExactly("z", "mm", "aaa");
    assertThatThrownBy(
            () -> replay(byLength, new ParameterizedTypeReference<SortedSet<String>>() {}))
        .isInstanceOf(UnstorableResultException.class)
        .hasMessageContaining("comparator");
  }

  @Test
  void preservesCaseInsensitiveMap() {
    Map<String, Object> row = new LinkedCaseInsensitiveMap<>();
    row.put("ID", 7L);

    assertThat(replay(row, new ParameterizedTypeReference<Map<String, Object>>() {}).get("id"))
        .isEqualTo(7L);
  }

  public record DeclaredCollections(
      EnumSet<Month> enumSet,
      EnumMap<Month, Long> enumMap,
      Deque<Integer> deque,
      LinkedList<Integer> linked,
      ConcurrentMap<String, Integer> concurrent,
      ConcurrentSkipListSet<Integer> skipSet,
      ConcurrentSkipListMap<Integer, Integer> skipMap,
      CopyOnWriteArrayList<Integer> cowList,
      CopyOnWriteArraySet<Integer> cowSet,
      Vector<Integer> vector,
      NavigableSet<Integer> reversed,
      Collection<Integer> view) {}

  public static DeclaredCollections createDeclaredCollections() {
    List<Integer> elements = List.of(3, 1, 2);
    return new DeclaredCollections(
        EnumSet.noneOf(Month.class),
        new EnumMap<>(Map.of(Month.MAY, 1L)),
        new ArrayDeque<>(elements),
        new LinkedList<>(elements),
        new ConcurrentHashMap<>(Map.of("a", 1)),
        new ConcurrentSkipListSet<>(elements),
        new ConcurrentSkipListMap<>(Map.of(1, 2)),
        new CopyOnWriteArrayList<>(elements),
        new CopyOnWriteArraySet<>(elements),
        new Vector<>(elements),
        new TreeSet<>(elements).descendingSet(),
        Map.of("a", 1).values());
  }

  @Test
  void preservesDeclaredCollectionClass() {
    assertThat(replay(createDeclaredCollections(), DeclaredCollections.class))
        .hasToString(createDeclaredCollections().toString());
  }

  @Test
  void supportsNullPrimitiveAndVoidResults() {
    assertThat(replay(null, String.class)).isNull();
    assertThat(replay(5, int.class)).isEqualTo(5);
    assertThat(List.of(void.class, Void.class))
        .allSatisfy(type -> {
          assertThat(CodecTestSupport.createCodec(type).encodeResult(null)).isEmpty();
          assertThat(CodecTestSupport.createCodec(type).decodeResult(new byte[0])).isNull();
        });
  }
}
