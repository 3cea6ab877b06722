package dev.idempotency.internal.codec;

import static dev.idempotency.internal.codec.CodecTestSupport.createCodec;
import static dev.idempotency.internal.codec.CodecTestSupport.toVersion1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.ResultUnavailableException;
import java.math.BigDecimal;
import java.time.DayOfWeek;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.util.LinkedCaseInsensitiveMap;

/** Decodes an outcome with a class that lacks some of the stored fields. */
class RemovedFieldsTest {

  static class Item {
    String sku;
    Item parent;
    Set<Item> related = new HashSet<>();

    Item(String sku) {
      this.sku = sku;
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof Item item && Objects.equals(sku, item.sku);
    }

    @Override
    public int hashCode() {
      return Objects.hashCode(sku);
    }
  }

  record Money(int cents) {
    static final Money ZERO = new Money(0);
  }

  static class Address {
    String city = "Oslo";
  }

  record Before(Object removed, Item first, String note, Item second) {}

  record After(Item first, String note, Item second) {}

  /** Decodes format version 1, which does not store the layouts of skipped classes. */
  private static <T> T decodeAs(Class<T> type, Object stored) {
    return type.cast(createCodec(type).decodeResult(toVersion1(encode(stored))));
  }

  private static byte[] encode(Object stored) {
    OutcomeCodec writer =
        new OutcomeCodecFactory(null, List.of(), 1 << 20, List.of("dev.idempotency", "java.lang"))
            .forOperation(stored.getClass(), List.of());
    return writer.encodeResult(stored);
  }

  static Stream<Object> createRemovedValues() {
    Map<String, Object> row = new LinkedCaseInsensitiveMap<>();
    row.put("ID", 1);
    return Stream.of(
        "text",
        new BigDecimal("1.10"),
        ZonedDateTime.parse("2026-01-01T00:00Z[UTC]"),
        DayOfWeek.MONDAY,
        new int[] {1},
        List.<Object>of(new Object[] {1, null}, Optional.of(Map.entry("a", 1)), row),
        new TreeMap<>(Map.of("a", Set.of(1))),
        new Money(1),
        Money.ZERO,
        new Address(),
        new IllegalStateException("declined"),
        List.of(new Money(1), new Address(), new Money(2)));
  }

  @ParameterizedTest
  @MethodSource("createRemovedValues")
  void skipsValueAndPreservesLaterReference(Object removed) {
    Item item = new Item("tea");

    After replay = decodeAs(After.class, new Before(removed, item, "note", item));

    assertThat(replay).isEqualTo(new After(item, "note", item));
    assertThat(replay.second()).isSameAs(replay.first());
    assertThat(
            createCodec(After.class).decodeResult(encode(new Before(removed, item, "note", item))))
        .isEqualTo(replay);
  }

  record ListBefore(Money removed, List<Item> items) {}

  record ListAfter(List<Item> items) {}

  @Test
  void rejectsReferenceWithTwoPossibleTargetsOnlyInVersion1() {
    Item second = new Item("b");
    ListBefore stored = new ListBefore(new Money(1), List.of(new Item("a"), second, second));

    assertThatThrownBy(() -> decodeAs(ListAfter.class, stored))
        .isInstanceOf(ResultUnavailableException.class)
        .hasMessageContaining("ambiguous");
    assertThat(createCodec(ListAfter.class).decodeResult(encode(stored)))
        .isEqualTo(new ListAfter(stored.items()));
  }

  record GraphBefore(Item removed, List<Item> items) {}

  @Test
  void readsObjectsThatWereFirstStoredInRemovedField() {
    for (int seed = 0; seed < 200; seed++) {
      Random random = new Random(seed);
      List<Item> items = IntStream.range(0, 6).mapToObj(i -> new Item("sku" + i)).toList();
      for (Item item : items) {
        item.parent = random.nextBoolean() ? items.get(random.nextInt(6)) : null;
        item.related.add(items.get(random.nextInt(6)));
      }

      List<Item> replay =
          decodeAs(ListAfter.class, new GraphBefore(items.get(random.nextInt(6)), items)).items();

      assertThat(replay).isEqualTo(items);
      for (int i = 0; i < 6; i++) {
        Item original = items.get(i);
        Item related = replay.get(items.indexOf(original.related.iterator().next()));
        assertThat(replay.get(i).parent)
            .isSameAs(original.parent == null ? null : replay.get(items.indexOf(original.parent)));
        assertThat(replay.get(i).related.contains(related)).isTrue();
        assertThat(replay.get(i).related).singleElement().isSameAs(related);
      }
    }
  }

  static class GiftItem extends Item {
    String message = "Enjoy";

    GiftItem() {
      super("gift");
    }
  }

  record GiftBefore(GiftItem removed, List<Item> items) {}

  @Test
  void rejectsSharedObjectWhoseClassOnlyRemovedFieldDeclared() {
    GiftItem gift = new GiftItem();

    assertThatThrownBy(() -> decodeAs(ListAfter.class, new GiftBefore(gift, List.of(gift))))
        .isInstanceOf(ResultUnavailableException.class);
  }

  static class Order {
    String id = "constructor";
    boolean captured = true;
    List<String> notes = new ArrayList<>();
  }

  static class OrderWithoutDefaultConstructor {
    String id;
    boolean captured = true;

    OrderWithoutDefaultConstructor(String id) {
      this.id = id;
    }
  }

  record StoredOrder(String id, long removed) {}

  @Test
  void initializesAddedFieldsOnlyThroughNoArgumentConstructor() {
    Order first = decodeAs(Order.class, new StoredOrder(null, 1));

    assertThat(first.id).isNull();
    assertThat(first.captured).isTrue();
    assertThat(first.notes).isEmpty();
    assertThat(decodeAs(OrderWithoutDefaultConstructor.class, new StoredOrder("A", 1)))
        .extracting("id", "captured")
        .containsExactly("A", false);
  }
}
