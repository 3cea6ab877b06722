package dev.idempotency.internal.codec;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.idempotency.ResultUnavailableException;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;

class RoundTripPropertiesTest {

  sealed interface Node {}

  record Leaf(long number, double ratio, String text, Object untyped) implements Node {}

  record Branch(List<Node> children, Map<String, Node> byName) implements Node {}

  private final OutcomeCodec writer = CodecTestSupport.createCodec(Node.class);
  private final OutcomeCodec reader = CodecTestSupport.createCodec(Node.class);

  @Property(seed = "1", tries = 300)
  void roundTripPreservesEqualityAndOrder(@ForAll("nodes") Node node) {
    assertThat(reader.decodeResult(writer.encodeResult(node)))
        .isEqualTo(node)
        .hasToString(node.toString());
  }

  @Property(seed = "2", tries = 300)
  void rejectsTruncatedBytes(@ForAll("nodes") Node node, @ForAll int length) {
    byte[] stored = writer.encodeResult(node);

    assertThatThrownBy(
            () -> reader.decodeResult(Arrays.copyOf(stored, Math.floorMod(length, stored.length))))
        .isInstanceOf(ResultUnavailableException.class);
  }

  @Property(seed = "3", tries = 1000)
  void corruptBytesThrowOnlyResultUnavailableException(
      @ForAll("nodes") Node node, @ForAll int index, @ForAll byte value) {
    byte[] stored = writer.encodeResult(node);
    stored[Math.floorMod(index, stored.length)] = value;

    Throwable thrown = catchThrowable(() -> reader.decodeResult(stored));

    assertThat(thrown)
        .satisfiesAnyOf(
            t -> assertThat(t).isNull(),
            t -> assertThat(t).isInstanceOf(ResultUnavailableException.class));
  }

  static final class Vertex {
    final Set<Vertex> edges = new LinkedHashSet<>();
    Integer id;

    @Override
    public boolean equals(Object other) {
      return other instanceof Vertex v && v.id.equals(id);
    }

    @Override
    public int hashCode() {
      return id.hashCode();
    }
  }

  @Property(seed = "4", tries = 100)
  void preservesGraphStructure(@ForAll long seed) {
    Random random = new Random(seed);
    Vertex[] graph = new Vertex[1 + random.nextInt(100)];
    Arrays.setAll(
        graph,
        id -> {
          Vertex vertex = new Vertex();
          vertex.id = id;
          return vertex;
        });
    for (int i = random.nextInt(3 * graph.length); i > 0; i--) {
      graph[random.nextInt(graph.length)].edges.add(graph[random.nextInt(graph.length)]);
    }

    Vertex[] replayed = CodecTestSupport.replay(graph, Vertex[].class);

    assertThat(replayed)
        .hasSameSizeAs(graph)
        .allSatisfy(vertex -> {
          assertThat(new ArrayList<>(vertex.edges))
              .isEqualTo(new ArrayList<>(graph[vertex.id].edges));
          assertThat(vertex.edges)
              .allSatisfy(neighbor ->
                  assertThat(neighbor)
                      .isSameAs(replayed[neighbor.id])
                      .matches(vertex.edges::contains));
        });
  }

  @Provide
  Arbitrary<Node> nodes() {
    Arbitrary<Node> leaves =
        Combinators.combine(
                Arbitraries.longs(),
                Arbitraries.longs().map(Double::longBitsToDouble),
                createStringArbitrary().injectNull(0.1),
                createValueArbitrary().injectNull(0.1))
            .as(Leaf::new);
    return Arbitraries.recursive(
            () -> leaves,
            inner ->
                Combinators.combine(
                        inner.list().ofMaxSize(3),
                        Arbitraries.maps(createStringArbitrary(), inner).ofMaxSize(2))
                    .as(Branch::new),
            0,
            2)
        .withoutEdgeCases();
  }

  private static Arbitrary<String> createStringArbitrary() {
    return Arbitraries.oneOf(
            Arbitraries.integers().between(0, 0xFFFF),
            Arbitraries.integers().between(0xD7FF, 0xE000))
        .list()
        .ofMaxSize(6)
        .map(units -> units.stream().map(Character::toString).collect(Collectors.joining()));
  }

  private static Arbitrary<Object> createValueArbitrary() {
    Arbitrary<Instant> instants =
        Combinators.combine(
                Arbitraries.longs().between(-1L << 40, 1L << 40),
                Arbitraries.integers().between(0, 999_999_999))
            .as(Instant::ofEpochSecond);
    Arbitrary<ZoneId> zones =
        Arbitraries.of("Z", "UTC", "+05:45", "Europe/Dublin", "Pacific/Apia").map(ZoneId::of);
    Arbitrary<Object> scalars =
        Arbitraries.oneOf(
            Arbitraries.integers(),
            Arbitraries.longs(),
            Arbitraries.floats(),
            instants,
            instants.map(java.sql.Timestamp::from),
            Arbitraries.longs().map(Duration::ofNanos),
            Combinators.combine(instants, zones).as(Instant::atZone),
            Combinators.combine(Arbitraries.bigIntegers(), Arbitraries.integers().between(-40, 40))
                .as((unscaled, scale) -> new BigDecimal(unscaled.pow(1 + (scale & 1)), scale)));
    return Arbitraries.oneOf(
        scalars, scalars.optional(), scalars.list().ofMaxSize(3), scalars.set().ofMaxSize(3));
  }
}
