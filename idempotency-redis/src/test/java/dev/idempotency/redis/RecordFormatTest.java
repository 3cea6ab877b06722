package dev.idempotency.redis;

import static dev.idempotency.redis.RedisFixture.LONG_TTL;
import static dev.idempotency.redis.RedisFixture.RESULT;
import static dev.idempotency.redis.RedisFixture.acquire;
import static dev.idempotency.redis.RedisFixture.createClaim;
import static dev.idempotency.redis.RedisFixture.createCompletion;
import static dev.idempotency.redis.RedisFixture.getKey;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.PermanentStoreException;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import redis.clients.jedis.Jedis;

class RecordFormatTest {

  @RegisterExtension final RedisFixture fixture = new RedisFixture();

  private RedisStore store;
  private Jedis admin;

  @BeforeEach
  void connect() {
    store = fixture.createStore(ClientKind.LETTUCE, Server.getShared(ServerKind.REDIS));
    admin = fixture.getAdmin(Server.getShared(ServerKind.REDIS));
  }

  @Test
  void keyContainsEscapedIdParts() {
    assertThat(encodeKey("orders.place", "", "42")).isEqualTo("idempotency:orders.place::42");
    assertThat(encodeKey("a:b", "50%", "c:d%")).isEqualTo("idempotency:a%3Ab:50%25:c:d%");
  }

  @Test
  void differentIdsHaveDifferentKeys() {
    List<String> parts = List.of("", "a", ":", "a:", ":a", "::", "%", "%3A", "%25", "%253A", "3A");
    Set<String> keys = new HashSet<>();

    parts.forEach(a -> parts.forEach(b -> parts.forEach(c -> keys.add(encodeKey(a, b, c)))));

    assertThat(keys).hasSize(parts.size() * parts.size() * parts.size());
  }

  private static String encodeKey(String operation, String scope, String key) {
    return new String(
        RecordFormat.encodeKey(RedisFixture.KEY_PREFIX, new RecordId(operation, scope, key)),
        UTF_8);
  }

  @Test
  void storedBytesMatchDocumentedLayout() {
    Claim claim =
        new Claim(
            createClaim().id(), new byte[32], 0x0102, RecordStatus.HELD, LONG_TTL, null, "ab");
    String header =
        "01(?<created>.{12})" + "00000001" + "0000000000000102" + "00".repeat(32) + "026162";

    store.claim(List.of(claim));
    assertThat(getStoredHex(claim)).matches(header + "68" + "0000000927c0" + "\\k<created>");
    assertThat(admin.pttl(getKey(claim))).isEqualTo(-1);

    store.complete(List.of(createCompletion(claim, new byte[] {7, 8})));
    assertThat(getStoredHex(claim)).matches(header + "43" + "0708");
    assertThat(admin.pttl(getKey(claim))).isBetween(1L, LONG_TTL.toMillis());
  }

  private String getStoredHex(Claim claim) {
    return HexFormat.of().formatHex(admin.get(getKey(claim)));
  }

  @Test
  void unknownVersionIsRejectedAndUnchanged() {
    assertRejectedAndUnchanged(value -> setByte(value, 0, 2), "format version 2");
  }

  @Test
  void corruptValueIsRejectedAndUnchanged() {
    assertRejectedAndUnchanged(_ -> new byte[0], "is corrupt");
    assertRejectedAndUnchanged(value -> Arrays.copyOf(value, 20), "is corrupt");
    assertRejectedAndUnchanged(value -> Arrays.copyOf(value, value.length - 1), "is corrupt");
    assertRejectedAndUnchanged(value -> setByte(value, 51, 200), "is corrupt");
  }

  private static byte[] setByte(byte[] value, int index, int newByte) {
    value[index] = (byte) newByte;
    return value;
  }

  private void assertRejectedAndUnchanged(UnaryOperator<byte[]> change, String reason) {
    Claim claim = createClaim();
    store.claim(List.of(claim));
    byte[] value = change.apply(admin.get(getKey(claim)));
    admin.set(getKey(claim), value);

    List<ClaimResult> results = store.claim(List.of(claim, createClaim()));

    assertThat(results.get(0))
        .isInstanceOfSatisfying(
            ClaimResult.Rejected.class,
            rejected -> assertThat(rejected.reason()).contains(reason, claim.id().key()));
    assertThat(results.get(1)).isEqualTo(new ClaimResult.Won(1));
    assertThat(store.renew(List.of(claim))).containsExactly(Ack.LOST);
    assertThat(store.complete(List.of(createCompletion(claim, RESULT)))).containsExactly(Ack.LOST);
    assertThatThrownBy(() -> store.find(List.of(claim.id())))
        .isInstanceOf(PermanentStoreException.class)
        .hasMessageContaining(reason);
    assertThat(store.claim(List.of(claim))).hasOnlyElementsOfType(ClaimResult.Rejected.class);
    assertThat(admin.get(getKey(claim))).isEqualTo(value);

    store.delete(claim.id());
    acquire(store, claim);
  }

  @Test
  void keyOfAnotherTypeIsRejectedAndUnchanged() {
    Claim claim = createClaim();
    admin.rpush(getKey(claim), RESULT);

    assertThat(store.claim(List.of(claim)).getFirst()).isInstanceOf(ClaimResult.Rejected.class);

    assertThatThrownBy(() -> store.find(List.of(claim.id())))
        .isInstanceOf(PermanentStoreException.class);
    assertThat(admin.type(getKey(claim))).isEqualTo("list");

    store.delete(claim.id());
    acquire(store, claim);
  }

  @Test
  void durationsAboveRedisLimitAreClamped() {
    Duration maxDuration = Duration.ofSeconds(Long.MAX_VALUE);
    Claim claim =
        new Claim(
            createClaim().id(),
            new byte[32],
            1,
            RecordStatus.RUNNING,
            maxDuration,
            maxDuration,
            null);

    assertThat(store.claim(List.of(claim))).containsExactly(new ClaimResult.Won(1));

    assertThat(store.find(List.of(claim.id())).getFirst().orElseThrow().leaseAlive()).isTrue();
  }
}
