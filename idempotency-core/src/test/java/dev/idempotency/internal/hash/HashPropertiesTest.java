package dev.idempotency.internal.hash;

import static dev.idempotency.internal.hash.HashTestSupport.assertDistinctHashes;
import static dev.idempotency.internal.hash.HashTestSupport.assertSameHash;
import static dev.idempotency.internal.hash.HashTestSupport.hash;
import static org.assertj.core.api.Assertions.assertThat;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;

class HashPropertiesTest {

  record Pair(Object left, Object right) {}

  record OtherPair(Object left, Object right) {}

  @Property(seed = "1", tries = 500)
  void equalRequestsHaveEqualHashes(@ForAll("requests") Object request, @ForAll long seed) {
    assertThat(hash(createEquivalent(request, new Random(seed)))).isEqualTo(hash(request));
  }

  /** The set of leaf values is small, so a batch contains many equal or nearly equal requests. */
  @Property(seed = "2", tries = 30)
  void onlyEqualRequestsHaveEqualHashes(@ForAll("batches") List<Object> requests) {
    Map<String, Object> byHash = new HashMap<>();
    for (Object request : requests) {
      for (String hash : hash(request).split("/", -1)) {
        assertThat(byHash.computeIfAbsent(hash, _ -> request)).isEqualTo(request);
      }
    }
    assertThat(byHash).hasSize(2 * new HashSet<>(requests).size());
  }

  @Property(seed = "3", tries = 500)
  void changingOneCharacterChangesHash(
      @ForAll @IntRange(max = 6_000) int prefixLength,
      @ForAll @IntRange(max = 6_000) int suffixLength,
      @ForAll long seed) {
    Random random = new Random(seed);
    char original = (char) random.nextInt();
    char modified = (char) (original ^ (1 << random.nextInt(16)));

    assertDistinctHashes(
        Map.of("k", Set.of("a".repeat(prefixLength) + original + "\u00e9".repeat(suffixLength))),
        Map.of("k", Set.of("a".repeat(prefixLength) + modified + "\u00e9".repeat(suffixLength))));
  }

  @Property(seed = "4", tries = 500)
  void hashesDecimalsByNumericValue(
      @ForAll("decimals") BigDecimal value, @ForAll @IntRange(max = 30) int zeroCount) {
    BigDecimal padded = value.setScale(value.scale() + zeroCount);

    assertSameHash(value, padded, value.stripTrailingZeros());
    assertDistinctHashes(value, padded.add(padded.ulp()), padded.subtract(padded.ulp()));
    if (value.signum() != 0) {
      assertDistinctHashes(value, value.negate(), value.scaleByPowerOfTen(1));
    }
  }

  record Extended(
      Object left,
      Object right,
      boolean flag,
      byte b,
      short s,
      char c,
      int i,
      long l,
      float f,
      double d) {}

  @Property(seed = "5", tries = 200)
  void version2OmitsAddedPrimitiveFieldOnlyAtDefaultValue(@ForAll("requests") Object request) {
    List<String> hashes =
        IntStream.rangeClosed(0, 8)
            .mapToObj(index ->
                new Extended(
                    request,
                    null,
                    index == 1,
                    (byte) (index == 2 ? 1 : 0),
                    (short) (index == 3 ? 1 : 0),
                    index == 4 ? 'a' : '\0',
                    index == 5 ? -1 : 0,
                    index == 6 ? 1L << 32 : 0,
                    index == 7 ? -0f : 0f,
                    index == 8 ? Double.NaN : 0d))
            .map(extended -> HashTestSupport.hashVersion2(Extended.class, extended))
            .toList();

    assertThat(hashes)
        .doesNotHaveDuplicates()
        .startsWith(HashTestSupport.hashVersion2(Pair.class, new Pair(request, null)));
  }

  @Provide
  Arbitrary<BigDecimal> decimals() {
    BigInteger maxUnscaled = BigInteger.TEN.pow(25);
    return Combinators.combine(
            Arbitraries.bigIntegers().between(maxUnscaled.negate(), maxUnscaled),
            Arbitraries.integers().between(-40, 40))
        .as((digits, scale) -> new BigDecimal(digits, scale));
  }

  @Provide
  Arbitrary<List<Object>> batches() {
    return requests().list().ofSize(300);
  }

  @Provide
  Arbitrary<Object> requests() {
    return createNestedArbitrary(3);
  }

  private static Arbitrary<Object> createNestedArbitrary(int depth) {
    Arbitrary<Object> leaf =
        Arbitraries.of(
            "", "\0", "\1", "\n\0", "left", "x".repeat(1_019), 0, 1, 0L, false, BigDecimal.TEN);
    if (depth == 0) {
      return leaf;
    }
    Arbitrary<Object> inner = createNestedArbitrary(depth - 1).injectNull(0.15);
    return Arbitraries.oneOf(
        leaf,
        inner.list().ofMaxSize(3),
        inner.list().ofMaxSize(3).map(HashSet::new),
        Combinators.combine(inner, inner)
            .as(Pair::new)
            .list()
            .ofMaxSize(3)
            .map(HashPropertiesTest::toMap),
        inner.map(Optional::ofNullable),
        Combinators.combine(inner, inner).as(Pair::new),
        Combinators.combine(inner, inner).as(OtherPair::new));
  }

  private static Map<Object, Object> toMap(List<Pair> entries) {
    Map<Object, Object> map = new LinkedHashMap<>();
    entries.forEach(entry -> map.put(entry.left(), entry.right()));
    return map;
  }

  /**
   * Returns an equal request with different collection classes, iteration orders and decimal
   * scales.
   */
  private static Object createEquivalent(Object value, Random random) {
    return switch (value) {
      case Collection<?> collection -> {
        List<Object> items = new ArrayList<>();
        collection.forEach(item -> items.add(createEquivalent(item, random)));
        if (value instanceof List) {
          yield new CopyOnWriteArrayList<>(items);
        }
        Collections.shuffle(items, random);
        yield new LinkedHashSet<>(items);
      }
      case Map<?, ?> map -> {
        List<Pair> entries = new ArrayList<>();
        map.forEach((k, v) ->
            entries.add(new Pair(createEquivalent(k, random), createEquivalent(v, random))));
        Collections.shuffle(entries, random);
        yield Collections.unmodifiableMap(toMap(entries));
      }
      case Optional<?> optional -> optional.map(content -> createEquivalent(content, random));
      case Pair(var left, var right) ->
          new Pair(createEquivalent(left, random), createEquivalent(right, random));
      case OtherPair(var left, var right) ->
          new OtherPair(createEquivalent(left, random), createEquivalent(right, random));
      case BigDecimal decimal -> decimal.setScale(random.nextInt(30));
      case null, default -> value;
    };
  }
}
