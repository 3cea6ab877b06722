package dev.idempotency.redis;

import static dev.idempotency.redis.RedisFixture.RESULT;
import static dev.idempotency.redis.RedisFixture.claimAndComplete;
import static dev.idempotency.redis.RedisFixture.createClaim;
import static dev.idempotency.redis.RedisFixture.createCompletion;
import static dev.idempotency.redis.RedisFixture.getReplayedOutcome;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.StoreConfigurationException;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import redis.clients.jedis.Jedis;

class RedisMemoryTest {

  @RegisterExtension final RedisFixture fixture = new RedisFixture();

  @ParameterizedTest
  @EnumSource(names = {"REDIS", "REDIS_6", "VALKEY"})
  void fullServerRefusesNewKeysButReplaysRenewsAndCompletes(ServerKind kind) {
    Server server = fixture.startServer(kind);
    RedisStore store = fixture.createStore(ClientKind.LETTUCE, server);
    Claim completed = claimAndComplete(store);
    Claim running = createClaim();
    store.claim(List.of(running));
    Jedis admin = fixture.getAdmin(server);

    admin.configSet("maxmemory", "1");

    assertThat(getReplayedOutcome(store, completed)).isEqualTo(RESULT);
    assertThat(store.claim(List.of(createClaim())))
        .hasOnlyElementsOfType(ClaimResult.Refused.class);
    Claim refused = createClaim();
    List<ClaimResult> results =
        store.claim(List.of(running, RedisFixture.createClaim(completed.id()), refused));
    assertThat(results.get(0)).isEqualTo(new ClaimResult.Won(1));
    assertThat(results.get(1)).isInstanceOf(ClaimResult.Found.class);
    assertThat(results.get(2))
        .isInstanceOfSatisfying(
            ClaimResult.Refused.class,
            refusal -> assertThat(refusal.reason()).contains("Redis is full", "maxmemory"));
    assertThat(store.find(List.of(refused.id()))).containsExactly(Optional.empty());
    assertThat(store.renew(List.of(running))).containsExactly(Ack.DONE);
    assertThat(store.complete(List.of(createCompletion(running, RESULT))))
        .containsExactly(Ack.DONE);
    assertThat(getReplayedOutcome(store, running)).isEqualTo(RESULT);

    admin.configSet("maxmemory", "0");
    assertThat(store.claim(List.of(refused))).containsExactly(new ClaimResult.Won(1));
  }

  @ParameterizedTest
  @EnumSource(names = {"REDIS", "REDIS_6", "VALKEY"})
  void serverThatDeniesSetKeepsClaimsAndReplays(ServerKind kind) {
    Server server = fixture.startServer(kind);
    RedisStore store = fixture.createStore(ClientKind.LETTUCE, server);
    Claim completed = claimAndComplete(store);
    Claim running = createClaim();
    store.claim(List.of(running));
    Jedis admin = fixture.getAdmin(server);

    admin.aclSetUser("default", "-set");

    assertThat(store.claim(List.of(createClaim())).getFirst())
        .isInstanceOf(ClaimResult.Rejected.class);
    assertThat(store.renew(List.of(running))).containsExactly(Ack.AGAIN);
    assertThat(store.complete(List.of(createCompletion(running, RESULT))))
        .containsExactly(Ack.AGAIN);
    assertThat(getReplayedOutcome(store, completed)).isEqualTo(RESULT);

    admin.aclSetUser("default", "+set");
    assertThat(store.complete(List.of(createCompletion(running, RESULT))))
        .containsExactly(Ack.DONE);
  }

  @ParameterizedTest
  @EnumSource(names = {"REDIS", "REDIS_6", "VALKEY"})
  void recordOverheadIsAtMost250Bytes(ServerKind kind) {
    Server server = fixture.startServer(kind);
    RedisStore store = fixture.createStore(ClientKind.LETTUCE, server);
    Jedis admin = fixture.getAdmin(server);
    byte[] result = new byte[100];
    writeRecords(store, 500, result);
    long before = RedisFixture.getInfoValue(admin, "used_memory");

    writeRecords(store, 12_000, result);

    long overhead =
        (RedisFixture.getInfoValue(admin, "used_memory") - before) / 12_000 - result.length;
    assertThat(overhead).isBetween(53L, 250L);
  }

  private static void writeRecords(RedisStore store, int records, byte[] result) {
    for (int written = 0; written < records; written += 50) {
      List<Claim> claims = Stream.generate(RedisFixture::createClaim).limit(50).toList();
      store.claim(claims);
      store.complete(claims.stream().map(claim -> createCompletion(claim, result)).toList());
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS", "REDISSON"})
  void evictionCheckFailsOnlyForMemoryLimitWithEvictingPolicy(ClientKind client) {
    Server server = fixture.startServer(ServerKind.REDIS, "--maxmemory-policy", "volatile-lru");
    RedisStore store = fixture.createStore(client, server);
    Jedis admin = fixture.getAdmin(server);
    assertThatCode(store::requireNoEviction).doesNotThrowAnyException();

    admin.configSet("maxmemory", "100mb");
    assertThatExceptionOfType(StoreConfigurationException.class)
        .isThrownBy(store::requireNoEviction)
        .satisfies(e -> {
          assertThat(e.problem()).contains("maxmemory-policy volatile-lru");
          assertThat(e.fix()).contains("noeviction", "idempotency.redis.allow-eviction");
        });

    admin.configSet("maxmemory-policy", "noeviction");
    admin.aclSetUser("default", "-config");
    assertThatCode(store::requireNoEviction).doesNotThrowAnyException();
  }

  @Test
  void evictionCheckFailsWithoutInfoPermission() {
    Server server = fixture.startServer(ServerKind.REDIS);
    fixture.getAdmin(server).aclSetUser("default", "-info");

    assertThatExceptionOfType(StoreConfigurationException.class)
        .isThrownBy(fixture.createStore(ClientKind.LETTUCE, server)::requireNoEviction)
        .withMessageContainingAll("INFO", "idempotency.redis.allow-eviction");
  }
}
