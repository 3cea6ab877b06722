package dev.idempotency.scenarios;

import static dev.idempotency.scenarios.TestApplication.createKey;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.idempotency.IdempotencyContext;
import dev.idempotency.Idempotent;
import dev.idempotency.InvalidIdempotencyKeyException;
import dev.idempotency.NotHashed;
import dev.idempotency.ResultUnavailableException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Tests composite keys, arithmetic in keys, and expressions over maps. */
class ExpressionTest {

  private static TestApplication app;
  private static Keys keys;

  record Line(String user, long product) {}

  static class AjaxResult extends HashMap<String, Object> {}

  /** Its methods return the key of their call. */
  static class Keys implements Consumer<String> {
    private final List<String> consumed = new ArrayList<>();

    @Idempotent(key = "{#line.user, #line.product}")
    public String listParts(Line line) {
      return getKey();
    }

    @Idempotent(key = "#line")
    public String useRecord(Line line) {
      return getKey();
    }

    @Idempotent(key = "#key")
    public String useValue(Object key) {
      return getKey();
    }

    @Idempotent(key = "{#user, #token}", required = false)
    public String listOptionalParts(String user, String token) {
      return createKey();
    }

    @Idempotent(
        key = "'10L:' + #id % 10000000000L + ':' + (#id + 1) / 2 + ':' + #names[#index + 1]")
    public String compute(long id, List<String> names, int index) {
      return getKey();
    }

    @Idempotent(key = "#id > 0 ? 'a' + #id : {'b' + #id, 10000000000L}")
    public String select(long id) {
      return getKey();
    }

    @Idempotent(key = "#values.a + #values.b")
    public String concatenate(Map<String, Object> values) {
      return getKey();
    }

    @Idempotent(key = "#key", unless = "#result.code != 200")
    public AjaxResult respond(String key, @NotHashed Map<String, Object> entries) {
      AjaxResult result = new AjaxResult();
      result.putAll(entries);
      return result;
    }

    @Override
    @Idempotent(key = "#id")
    public void accept(String id) {
      consumed.add(id);
    }

    public List<String> getConsumed() {
      return consumed;
    }

    private static String getKey() {
      return IdempotencyContext.current().key();
    }
  }

  @BeforeAll
  static void startApplication() {
    app = StoreEnvironment.MEMORY.builder().withOnly(Keys.class).start();
    keys = app.getBean(Keys.class);
  }

  @AfterAll
  static void closeApplication() {
    app.close();
  }

  @Test
  void listAndRecordHaveTheSameText() {
    assertThat(keys.listParts(new Line("a\"b\\", 7)))
        .isEqualTo(keys.useRecord(new Line("a\"b\\", 7)))
        .isEqualTo("[\"a\\\"b\\\\\",\"7\"]");
  }

  @Test
  void differentPartsGiveDifferentKeys() {
    Random random = new Random(1);
    Set<Object> composites = new HashSet<>();
    for (int i = 0; i < 3_000; i++) {
      composites.add(generateComposite(random, 1));
    }

    assertThat(composites.stream().map(keys::useValue)).doesNotHaveDuplicates();
  }

  private static List<Object> generateComposite(Random random, int depth) {
    return Stream.generate(() ->
            depth > 0 && random.nextInt(4) == 0
                ? generateComposite(random, depth - 1)
                : (Object) generateText(random))
        .limit(1 + random.nextInt(3))
        .toList();
  }

  private static String generateText(Random random) {
    StringBuilder text = new StringBuilder();
    random
        .ints(1 + random.nextInt(3), 0, 6)
        .forEach(index -> text.append("a\"\\,[]".charAt(index)));
    return text.toString();
  }

  @Test
  void invalidCompositeIsRejected() {
    List<Object> cyclic = new ArrayList<>();
    cyclic.add(cyclic);

    assertInvalidKey(() -> keys.listParts(new Line(null, 1)), "null part at index 0");
    assertInvalidKey(() -> keys.useValue(Arrays.asList("a", " ")), "blank part at index 1");
    assertInvalidKey(() -> keys.useValue(List.of("a", 1.5)), "java.lang.Double");
    assertInvalidKey(() -> keys.useValue(List.of()), "has no parts");
    assertInvalidKey(() -> keys.useValue(Set.of("a", "b")), "no stable text");
    assertInvalidKey(() -> keys.useValue(cyclic), "is longer than 255");
  }

  @Test
  void optionalKeyWithNullPartIsAbsent() {
    assertThat(keys.listOptionalParts("a", null)).isNotEqualTo(keys.listOptionalParts("a", null));
    assertThat(keys.listOptionalParts("a", "b")).isEqualTo(keys.listOptionalParts("a", "b"));
  }

  @Test
  void arithmeticAndLongLiteralsWorkBesideConcatenation() {
    assertThat(keys.compute(30_000_000_007L, List.of("x", "y"), 0))
        .isEqualTo("10L:7:15000000004:y");
    assertThat(keys.select(1)).isEqualTo("a1");
    assertThat(keys.select(0)).isEqualTo("[\"b0\",\"10000000000\"]");
  }

  @Test
  void numbersOfUndeclaredTypeAreNotAdded() {
    assertThat(keys.concatenate(Map.of("a", "x", "b", 2))).isEqualTo("x2");
    assertInvalidKey(() -> keys.concatenate(Map.of("a", 1, "b", 2)), "two numeric operands");
  }

  @Test
  void unlessReadsMapEntries() {
    String key = createKey();

    assertThat(keys.respond(key, Map.of("code", 500))).containsEntry("code", 500);
    assertThat(keys.respond(key, Map.of("code", 200))).containsEntry("code", 200);
    assertThat(keys.respond(key, Map.of("code", 500))).containsEntry("code", 200);
  }

  @Test
  void missingMapEntryDoesNotReleaseTheKey() {
    String key = createKey();
    keys.respond(key, Map.of("status", 200));

    assertThatExceptionOfType(ResultUnavailableException.class)
        .isThrownBy(() -> keys.respond(key, Map.of("code", 200)));
  }

  @Test
  void consumerClassIsGuardedThroughItsInterface() {
    Consumer<String> consumer = keys;
    consumer.accept("a");
    consumer.accept("a");

    assertThat(keys.getConsumed()).containsExactly("a");
  }

  private static void assertInvalidKey(ThrowingCallable call, String message) {
    assertThatExceptionOfType(InvalidIdempotencyKeyException.class)
        .isThrownBy(call)
        .withMessageContaining(message);
  }
}
