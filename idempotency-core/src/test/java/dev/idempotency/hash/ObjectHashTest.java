package dev.idempotency.hash;

import static dev.idempotency.internal.hash.HashTestSupport.HASHER;
import static dev.idempotency.internal.hash.HashTestSupport.assertDistinctHashes;
import static dev.idempotency.internal.hash.HashTestSupport.assertHashesDiffer;
import static dev.idempotency.internal.hash.HashTestSupport.assertSameHash;
import static dev.idempotency.internal.hash.HashTestSupport.hash;
import static dev.idempotency.internal.hash.HashTestSupport.hashAs;
import static dev.idempotency.internal.hash.HashTestSupport.hashAsDeclared;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.annotation.JsonIgnore;
import dev.idempotency.NotHashed;
import dev.idempotency.internal.hash.HashTestSupport;
import dev.idempotency.internal.hash.RequestHasher;
import java.lang.reflect.Type;
import java.util.AbstractList;
import java.util.AbstractSet;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HexFormat;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import tools.jackson.core.type.TypeReference;

/** Frozen hashes contain the names of {@link Cart} and {@link Child}: do not move this class. */
@SuppressWarnings({"unused", "ClassCanBeStatic"}) // The fields are read by reflection.
class ObjectHashTest {

  record Line(String sku, int count) {}

  record Item(int count, String sku, String note) {}

  sealed interface Command {}

  record Charge(long cents) implements Command {}

  record Refund(long cents) implements Command {}

  record Envelope<T>(T body, List<? extends T> more, Map<String, T[]> rest, Optional<T> last) {}

  @Test
  void ignoresClassNameFieldOrderAndNullFields() {
    assertThat(hashAsDeclared(new Line("a", 1))).isEqualTo(hashAsDeclared(new Item(1, "a", null)));
    assertHashesDiffer(hashAsDeclared(new Line("a", 1)), hashAsDeclared(new Item(1, "a", "")));
  }

  @Test
  void includesFieldNames() {
    assertDistinctHashes(new Item(1, "a", null), new Item(1, null, "a"));
  }

  @Test
  void omitsClassNameDeclaredByTypeArgument() {
    Line line = new Line("a", 1);
    Item item = new Item(1, "a", null);
    var lines =
        new Envelope<>(line, List.of(line), Map.of("k", new Line[] {line}), Optional.of(line));
    var items =
        new Envelope<>(item, List.of(item), Map.of("k", new Item[] {item}), Optional.of(item));

    assertThat(hashAs(new TypeReference<Envelope<Line>>() {}.getType(), lines))
        .isEqualTo(hashAs(new TypeReference<Envelope<Item>>() {}.getType(), items));
    assertHashesDiffer(hashAs(Envelope.class, lines), hashAs(Envelope.class, items));
  }

  @Test
  void resolvesInheritedFieldTypesThroughSubclass() {
    assertThat(hashAsDeclared(new OfLine())).isEqualTo(hashAsDeclared(new OfItem()));
  }

  static class Base<T extends Record> {
    T body;
  }

  static class OfLine extends Base<Line> {
    OfLine() {
      body = new Line("a", 1);
    }
  }

  static class OfItem extends Base<Item> {
    OfItem() {
      body = new Item(1, "a", null);
    }
  }

  @Test
  void includesSubtypeName() {
    Type commands = new TypeReference<List<Command>>() {}.getType();

    assertHashesDiffer(hashAs(Command.class, new Charge(5)), hashAs(Command.class, new Refund(5)));
    assertHashesDiffer(
        hashAs(commands, List.of(new Charge(5))), hashAs(commands, List.of(new Refund(5))));
  }

  @Test
  void supportsRecursiveTypeBound() {
    record Ranked<T extends Comparable<T>>(T rank) {}

    assertDistinctHashes(new Ranked<>(1), new Ranked<>(2));
  }

  static class Card {
    static int instances;
    @JsonIgnore private String number;
    private transient String code;
    @NotHashed private long sentAt;
    private int hashCode;

    Card(String number, String code, long sentAt, int hashCode) {
      this.number = number;
      this.code = code;
      this.sentAt = sentAt;
      this.hashCode = hashCode;
      instances++;
    }
  }

  @Test
  void includesJsonIgnoredAndTransientFields() {
    assertDistinctHashes(
        new Card("1", "a", 0, 0), new Card("2", "a", 0, 0), new Card("1", "b", 0, 0));
  }

  @Test
  void ignoresNotHashedStaticAndCachedHashCodeFields() {
    record Stamped(String id, @NotHashed Object stamp) {}

    assertThat(hash(new Card("1", "a", 1, 0))).isEqualTo(hash(new Card("1", "a", 2, 77)));
    assertSameHash(new Stamped("a", 1), new Stamped("a", new Thread()), new Stamped("a", null));
  }

  static class Parent {
    String name;
  }

  static class Child extends Parent {
    @SuppressWarnings("HidingField")
    String name;

    Child(String inherited, String declared) {
      super.name = inherited;
      name = declared;
    }
  }

  @Test
  void hashesShadowedFieldSeparately() {
    assertDistinctHashes(
        new Child("a", null), new Child(null, "a"), new Child("a", "a"), new Child("b", "a"));
  }

  static class Invoice {
    String customer;
    Row row = new Row();

    Invoice(String customer) {
      this.customer = customer;
    }

    class Row {
      String customer() {
        return customer;
      }
    }
  }

  @Test
  void includesEnclosingInstanceWithoutReportingCycle() {
    assertDistinctHashes(new Invoice("a"), new Invoice("b"));
    assertSameHash(new Invoice("a"), new Invoice("a"));
  }

  enum Speed {
    SLOW,
    FAST {
      @Override
      public String toString() {
        return "SLOW";
      }
    }
  }

  enum ReorderedSpeed {
    FAST,
    SLOW
  }

  @Test
  void hashesEnumByName() {
    assertThat(hashAs(Speed.class, Speed.FAST))
        .isEqualTo(hashAs(ReorderedSpeed.class, ReorderedSpeed.FAST));
    assertDistinctHashes(Speed.SLOW, Speed.FAST, ReorderedSpeed.SLOW, "SLOW");
  }

  static class Cart extends ArrayList<String> {
    String coupon;

    Cart(String coupon, String... skus) {
      super(List.of(skus));
      this.coupon = coupon;
    }
  }

  static class Credits extends ArrayList<String> {}

  static class Debits extends ArrayList<String> {}

  static class View extends AbstractList<String> {
    private final String[] elements = {"a"};

    @Override
    public String get(int index) {
      return elements[index];
    }

    @Override
    public int size() {
      return elements.length;
    }
  }

  static class Basket extends AbstractSet<String> {
    private final Map<String, Integer> quantities;

    Basket(int quantity) {
      this.quantities = Map.of("teapot", quantity);
    }

    @Override
    public Iterator<String> iterator() {
      return quantities.keySet().iterator();
    }

    @Override
    public int size() {
      return quantities.size();
    }
  }

  @Test
  void includesValuesOfMapBackingSet() {
    assertHashesDiffer(hash(new Basket(1)), hash(new Basket(2)));
  }

  static class AccountView extends View {
    private final String account;

    AccountView(String account) {
      this.account = account;
    }
  }

  @Test
  void includesFieldsOfApplicationCollections() {
    assertDistinctHashes(new Cart("x", "a"), new Cart("y", "a"), new Cart("x", "b"), List.of("a"));
    assertHashesDiffer(
        hashAs(List.class, new AccountView("x")), hashAs(List.class, new AccountView("y")));
  }

  @Test
  @SuppressWarnings("DoubleBraceInitialization")
  void includesCollectionClassOnlyIfDeclaredTypeIsNotCollection() {
    List<String> anonymous =
        new ArrayList<>() {
          {
            add("a");
          }
        };

    assertThat(hashAs(List.class, new View())).isEqualTo(hashAs(List.class, List.of("a")));
    assertThat(hashAs(List.class, new Credits())).isEqualTo(hashAs(List.class, List.of()));
    assertSameHash(anonymous, List.of("a"));
    assertDistinctHashes(new Credits(), new Debits());
  }

  @Test
  void includesCallerAndArgumentBoundaries() {
    assertThat(
            List.of(
                hashRequest(null),
                hashRequest(""),
                hashRequest("a"),
                hashRequest(null, "a"),
                hashRequest("a", "b"),
                hashRequest("ab", ""),
                hashRequest(null, "a", "b"),
                hashRequest(null, "b", "a"),
                hashRequest(null, "ab"),
                hashRequest(null, "ab", null),
                hashRequest(null, null, "ab")))
        .doesNotHaveDuplicates();
  }

  private static String hashRequest(String caller, String... values) {
    Type[] types = Collections.nCopies(values.length, String.class).toArray(Type[]::new);
    return HexFormat.of().formatHex(HASHER.hashVersion1(caller, types, values));
  }

  @Test
  void concurrentFirstUseProducesSameHashes() {
    RequestHasher uncachedHasher = new RequestHasher(10);
    List<Object> values =
        List.of(new Charge(1), new Refund(1), new Invoice("a"), Set.of(new OfLine()));
    Type[] types = {Object.class};

    IntStream.range(0, 2_000)
        .parallel()
        .mapToObj(i -> values.get(i % values.size()))
        .forEach(value ->
            assertThat(
                    HexFormat.of()
                            .formatHex(uncachedHasher.hash(List.of(), types, new Object[] {value}))
                        + HexFormat.of()
                            .formatHex(
                                uncachedHasher.hashVersion1(null, types, new Object[] {value})))
                .isEqualTo(
                    HashTestSupport.hashVersion2(Object.class, value)
                        + HashTestSupport.hashVersion1(Object.class, value)));
  }
}
