package dev.idempotency.internal.reflect;

import java.lang.reflect.Type;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * Generates reproducible values that exercise generic type resolution, shadowed fields, element
 * sorting and back references. The names of the nested classes are part of frozen digests.
 */
@SuppressWarnings({"unused", "rawtypes", "HidingField"}) // The fields are read by reflection.
final class SeededCorpus {

  interface Container<T> {}

  record Item(int id) {}

  record Box<T>(T value) implements Container<T> {}

  static class Bounded<T extends Item, L extends List<Item>, U extends T> {
    T value;
    T[] array;
    L list;
    U subtype;
    Object shadowed;
  }

  static final class Derived extends Bounded<Item, List<Item>, Item> {
    Object shadowed;
  }

  static final class ArrayHolder<T> {
    T[] array;
  }

  static final class Root {
    Bounded raw;
    Bounded<?, ?, ?> wildcard;
    Bounded<Item, List<Item>, Item> parameterized;
    Derived derived;
    ArrayHolder<Item> arrayHolder;
    Container<Item> container;
    Box<? extends Item> box;
    List<Object> references;
    Object untyped;
  }

  static final Type ROOT_TYPE = Root.class;

  private final Random random;

  SeededCorpus(long seed) {
    random = new Random(seed);
  }

  Object createRoot() {
    Root root = new Root();
    root.raw = populateFields(new Bounded<>());
    root.wildcard = populateFields(new Bounded<>());
    root.parameterized = populateFields(random.nextBoolean() ? new Derived() : new Bounded<>());
    root.derived = new Derived();
    populateFields(root.derived);
    root.derived.shadowed = createValue(1);
    root.arrayHolder = new ArrayHolder<>();
    root.arrayHolder.array = new Item[] {createItem()};
    root.container = new Box<>(createItem());
    root.box = new Box<>(createItem());
    root.references = new ArrayList<>();
    for (int i = random.nextInt(80); i > 0; i--) {
      int size = root.references.size();
      root.references.add(
          size > 0 && random.nextBoolean()
              ? root.references.get(random.nextInt(size))
              : new Derived());
    }
    root.untyped = createValue(3);
    return root;
  }

  private Bounded<Item, List<Item>, Item> populateFields(Bounded<Item, List<Item>, Item> target) {
    target.value = createItem();
    target.array = new Item[] {createItem(), null};
    target.list = List.of(createItem());
    target.subtype = createItem();
    target.shadowed = createValue(1);
    return target;
  }

  private Item createItem() {
    return new Item(random.nextInt(3));
  }

  private Object createValue(int depth) {
    return switch (random.nextInt(depth == 0 ? 7 : 13)) {
      case 0 -> null;
      case 1 -> random.nextLong() >> random.nextInt(64);
      case 2 -> random.nextDouble();
      case 3 -> new UUID(random.nextInt(2), random.nextLong());
      case 4 -> BigDecimal.valueOf(random.nextInt(1000), random.nextInt(5));
      case 5 -> createString();
      case 6 -> createItem();
      case 7 -> Optional.ofNullable(createValue(depth - 1));
      case 8 -> createValues(depth - 1);
      case 9, 10 -> new LinkedHashSet<>(createValues(depth - 1));
      default -> {
        Map<Object, Object> map = new LinkedHashMap<>();
        createValues(depth - 1).forEach(key -> map.put(key, createValue(depth - 1)));
        yield map;
      }
    };
  }

  private List<Object> createValues(int depth) {
    return Stream.generate(() -> createValue(depth)).limit(random.nextInt(12)).toList();
  }

  /** Returns strings with common prefixes, some of them near the 1,024-byte element limit. */
  private String createString() {
    int prefixLength = random.nextInt(8) == 0 ? 1_012 + random.nextInt(16) : random.nextInt(20);
    return "a".repeat(prefixLength) + (char) (random.nextInt(0x10000) >> random.nextInt(16));
  }
}
