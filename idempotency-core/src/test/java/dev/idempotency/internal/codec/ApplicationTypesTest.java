package dev.idempotency.internal.codec;

import static dev.idempotency.internal.codec.CodecTestSupport.assertReplays;
import static dev.idempotency.internal.codec.CodecTestSupport.replay;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.annotation.JsonFormat;
import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonInclude;
import dev.idempotency.UnstorableResultException;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.springframework.core.ParameterizedTypeReference;
import org.springframework.data.domain.Page;
import org.springframework.data.domain.PageImpl;
import org.springframework.data.domain.PageRequest;
import org.springframework.data.domain.Pageable;
import org.springframework.data.domain.Sort;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;

@SuppressWarnings({"UnusedVariable", "FieldCanBeLocal", "HidingField", "ClassCanBeStatic"})
class ApplicationTypesTest {

  enum State {
    OPEN,
    PAID {
      @Override
      public String toString() {
        return "paid";
      }
    }
  }

  record Order(long id, BigDecimal total, State state, Instant placed) {}

  private static final Order ORDER =
      new Order(7, new BigDecimal("1.10"), State.PAID, Instant.ofEpochSecond(1, 123_456_789));

  static class Result<T> {
    static final Result<Object> BUSY = new Result<>(503, null);

    private final int code;
    private final T data;

    Result(int code, T data) {
      this.code = code;
      this.data = data;
    }
  }

  @Test
  void resolvesTypeArgumentsInNestedFields() {
    assertReplays(
        new Result<>(
            0, new LinkedHashMap<>(Map.of(State.OPEN, Optional.of(new Order[] {ORDER, null})))),
        new ParameterizedTypeReference<Result<Map<State, Optional<Order[]>>>>() {});
    assertReplays(
        new Result<>(0, ORDER), new ParameterizedTypeReference<Result<? extends Order>>() {});
    assertReplays(new Result<>(0, null), new ParameterizedTypeReference<Result<Void>>() {});
  }

  static class Audited<I extends Comparable<I>> {
    private final I id;
    private final String note = String.valueOf(new char[] {'a'});

    Audited(I id) {
      this.id = id;
    }
  }

  @JsonInclude(JsonInclude.Include.NON_EMPTY)
  static final class Account extends Audited<Long> {
    static final AtomicInteger CREATED = new AtomicInteger();

    @JsonIgnore private final String secret;

    @JsonFormat(pattern = "yyyy-MM-dd")
    private final LocalDateTime opened;

    private final transient String note;
    private List<String> tags = new ArrayList<>(List.of("default"));

    Account(long id, String secret, LocalDateTime opened) {
      super(id);
      this.secret = secret;
      this.opened = opened;
      this.note = "shadows " + CREATED.incrementAndGet();
    }

    public String getSecret() {
      return "***";
    }
  }

  @Test
  void restoresFieldsRegardlessOfGettersConstructorsAndAnnotations() {
    Account original = new Account(1, "pin", LocalDateTime.of(2024, 1, 2, 3, 4, 5, 6));
    original.tags = null;
    int createdCount = Account.CREATED.get();

    Account replayed = replay(original, Account.class);

    assertThat(Account.CREATED).hasValue(createdCount);
    assertThat(replayed.secret).isEqualTo("pin");
    assertThat(replayed.opened).isEqualTo(original.opened);
    assertThat(replayed.tags).isNull();
    assertThat(replayed.note).isEqualTo(original.note);
    assertThat(((Audited<Long>) replayed).note).isEqualTo("a");
    assertThat(((Audited<Long>) replayed).id).isEqualTo(1L);
  }

  sealed interface Either<L, R> {}

  record Left<L, R>(L value) implements Either<L, R> {}

  record Many<R, L>(List<R> values) implements Either<L, R> {}

  interface Payment {}

  record Card(String last4) implements Payment {}

  enum Cash implements Payment {
    COINS
  }

  @Test
  void preservesSubtypeClass() {
    var type = new ParameterizedTypeReference<List<Either<Order, Payment>>>() {};
    List<Either<Order, Payment>> original =
        List.of(new Left<>(ORDER), new Many<>(List.of(new Card("4242"), Cash.COINS)));

    assertThat(replay(original, type)).isEqualTo(original);
    assertThat(replay(new Card[] {new Card("1")}, Payment[].class))
        .isInstanceOf(Card[].class)
        .containsExactly(new Card("1"));
  }

  record Envelope(Order order, Map<String, Object> extras) {}

  @Test
  void allowsReachableClassInObjectField() {
    Envelope original = new Envelope(ORDER, Map.of("previous", ORDER, "state", State.OPEN));

    assertThat(replay(original, Envelope.class)).isEqualTo(original);
  }

  @Test
  void preservesConstantIdentity() {
    var type = new ParameterizedTypeReference<List<Result<Object>>>() {};

    List<Result<Object>> replayed =
        replay(List.of(Result.BUSY, Result.BUSY, new Result<>(503, null)), type);

    assertThat(replayed.get(0))
        .isSameAs(Result.BUSY)
        .isSameAs(replayed.get(1))
        .isNotSameAs(replayed.get(2));
  }

  static class PrefixingMap extends HashMap<String, Object> {
    int putCount;

    @Override
    public Object put(String key, Object value) {
      putCount++;
      return super.put("_" + key, value);
    }
  }

  static class Paged<E> extends ArrayList<E> {
    long total;
  }

  @Test
  void preservesContentsAndFieldsOfJdkCollectionSubclass() {
    PrefixingMap prefixingMap = new PrefixingMap();
    prefixingMap.put("code", 200L);
    Paged<Order> paged = new Paged<>();
    paged.add(ORDER);
    paged.total = 41;

    assertThat(replay(prefixingMap, PrefixingMap.class)).isEqualTo(Map.of("_code", 200L));
    assertThat(replay(prefixingMap, PrefixingMap.class).putCount).isOne();
    List<Order> replayed = replay(paged, new ParameterizedTypeReference<List<Order>>() {});
    assertThat(replayed).containsExactly(ORDER);
    assertThat(((Paged<Order>) replayed).total).isEqualTo(41);
  }

  static final class Team {
    final Set<Player> players = new HashSet<>();
    final Map<Player, Integer> goals = new HashMap<>();
    Labels labels = new Labels(Set.of("home"));
    String name;
  }

  record Labels(Set<String> values) {
    Labels {
      values = Set.copyOf(values);
    }
  }

  record Player(Team team, int number) {
    @Override
    public int hashCode() {
      return team.name.hashCode() + number;
    }

    @Override
    public boolean equals(Object o) {
      return o instanceof Player p && p.team.name.equals(team.name) && p.number == number;
    }
  }

  @Test
  void initializesCycleBeforeCallingHashCode() {
    Team original = new Team();
    original.name = "Reds";
    original.players.add(new Player(original, 9));
    original.goals.put(new Player(original, 9), 2);

    Team replayed = replay(original, Team.class);

    assertThat(replayed.players.iterator().next().team()).isSameAs(replayed);
    assertThat(replayed.players.contains(new Player(original, 9))).isTrue();
    assertThat(replayed.goals.get(new Player(original, 9))).isEqualTo(2);
    assertThat(replayed.labels.values()).containsExactly("home");
  }

  static final class Cart {
    Line line = new Line();

    final class Line {
      Cart cart() {
        return Cart.this;
      }
    }
  }

  @Test
  void requiresEnclosingInstanceInResult() {
    Cart replayed = replay(new Cart(), Cart.class);

    assertThat(replayed.line.cart()).isSameAs(replayed);
    assertThatThrownBy(() -> replay(new Cart().line, Cart.Line.class))
        .isInstanceOf(UnstorableResultException.class)
        .hasMessageContaining("Make the class static");
  }

  @Test
  void preservesPageContentTotalAndSort() {
    var type = new ParameterizedTypeReference<Page<Order>>() {};
    Page<Order> page =
        new PageImpl<>(
            List.of(ORDER), PageRequest.of(2, 1, Sort.by(Sort.Order.desc("id").nullsLast())), 40);

    assertThat(replay(page, type)).isEqualTo(page);
    assertThat(replay(Page.empty(), type).getPageable()).isEqualTo(Pageable.unpaged());
  }

  @Test
  void preservesResponseEntityStatusHeadersAndBody() {
    var original =
        ResponseEntity.status(201)
            .contentType(MediaType.APPLICATION_JSON)
            .header("X-Id", "1", "2")
            .body(ORDER);
    assertThat(original.getHeaders().getContentType()).isEqualTo(MediaType.APPLICATION_JSON);

    var replayed = replay(original, new ParameterizedTypeReference<ResponseEntity<Order>>() {});

    assertThat(replayed).isEqualTo(original);
    assertThat(replayed.getStatusCode()).isSameAs(HttpStatus.CREATED);
    assertThat(replayed.getHeaders().getValuesAsList("x-id")).containsExactly("1", "2");
  }

  record Nest<T>(T value, Nest<List<T>> next) {}

  @Test
  void supportsInfinitelyExpandingGenericType() {
    var original = new Nest<>(1L, new Nest<>(List.of(2L), null));

    assertThat(replay(original, new ParameterizedTypeReference<Nest<Long>>() {}))
        .isEqualTo(original);
  }

  @Test
  void codecIsThreadSafe() {
    OutcomeCodec codec = CodecTestSupport.createCodec(Object.class);
    List<Object> values =
        List.of("a", 1L, List.of(2), Map.of("k", java.time.Month.MAY), java.time.DayOfWeek.MONDAY);

    assertThat(
            IntStream.range(0, 20_000)
                .parallel()
                .filter(i -> {
                  Object value = values.get(i % values.size());
                  return !value.equals(codec.decodeResult(codec.encodeResult(value)));
                }))
        .isEmpty();
  }
}
