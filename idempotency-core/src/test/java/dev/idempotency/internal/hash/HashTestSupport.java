package dev.idempotency.internal.hash;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.UnhashableRequestException;
import java.lang.reflect.Type;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.assertj.core.api.AbstractThrowableAssert;

/** Hash functions and assertions shared by the request hash tests. */
public final class HashTestSupport {

  public static final RequestHasher HASHER = new RequestHasher(200);

  private HashTestSupport() {}

  /** Returns the version 1 and version 2 hashes, separated by a slash. */
  public static String hashAs(Type declared, Object value) {
    return hashVersion1(declared, value) + "/" + hashVersion2(declared, value);
  }

  public static String hashVersion2(Type declared, Object value) {
    return HexFormat.of()
        .formatHex(HASHER.hash(List.of(), new Type[] {declared}, new Object[] {value}));
  }

  public static String hashVersion1(Type declared, Object value) {
    return HexFormat.of()
        .formatHex(HASHER.hashVersion1(null, new Type[] {declared}, new Object[] {value}));
  }

  /** Hashes {@code value} with the declared type {@code Object}. */
  public static String hash(Object value) {
    return hashAs(Object.class, value);
  }

  /** Hashes {@code value} with its runtime class as the declared type. */
  public static String hashAsDeclared(Object value) {
    return hashAs(value.getClass(), value);
  }

  public static void assertSameHash(Object... values) {
    assertThat(Stream.of(values).map(HashTestSupport::hash)).containsOnly(hash(values[0]));
  }

  /** Asserts that two results of {@link #hashAs} differ in each version. */
  public static void assertHashesDiffer(String first, String second) {
    assertThat(first.split("/", -1)).doesNotContain(second.split("/", -1));
  }

  public static void assertDistinctHashes(Object... values) {
    Map<String, Integer> seen = new HashMap<>();
    for (int i = 0; i < values.length; i++) {
      for (String hash : hash(values[i]).split("/", -1)) {
        assertThat(seen.put(hash, i)).as("the value that hashes as value %d", i).isNull();
      }
    }
  }

  public static AbstractThrowableAssert<?, ? extends Throwable> assertRejected(Object value) {
    assertThatThrownBy(() -> hashVersion1(value.getClass(), value))
        .isInstanceOf(UnhashableRequestException.class);
    return assertThatThrownBy(() -> hashVersion2(value.getClass(), value))
        .isInstanceOf(UnhashableRequestException.class);
  }
}
