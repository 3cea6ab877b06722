package dev.idempotency.redis;

import static dev.idempotency.redis.RedisFixture.LONG_TIMEOUT;
import static dev.idempotency.redis.RedisFixture.RESULT;
import static dev.idempotency.redis.RedisFixture.acquire;
import static dev.idempotency.redis.RedisFixture.claimAndComplete;
import static dev.idempotency.redis.RedisFixture.createClaim;
import static dev.idempotency.redis.RedisFixture.createCompletion;
import static dev.idempotency.redis.RedisFixture.findRecord;
import static dev.idempotency.redis.RedisFixture.getCallCount;
import static dev.idempotency.redis.RedisFixture.getKey;
import static dev.idempotency.redis.RedisFixture.getReplayedOutcome;
import static dev.idempotency.redis.RedisFixture.getServerMillis;
import static dev.idempotency.redis.RedisFixture.runWithNativeClaim;
import static dev.idempotency.redis.RedisFixture.waitUntil;
import static dev.idempotency.redis.RedisFixture.withLease;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.test.servers.FaultProxy;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.core.io.ClassPathResource;
import redis.clients.jedis.Jedis;

/** The {@code SET} commands of a first call, and their compatibility with the 0.1 scripts. */
class NativeCommandsTest {

  @RegisterExtension final RedisFixture fixture = new RedisFixture();

  @ParameterizedTest
  @CsvSource({
    "LETTUCE, REDIS, 1",
    "LETTUCE, REDIS_6, 1",
    "LETTUCE, VALKEY, 0",
    "JEDIS, REDIS_6, 1",
    "JEDIS, VALKEY, 0"
  })
  void firstCallAndReplayUseScriptOnlyInPlaceOfIfeq(
      ClientKind client, ServerKind kind, int expectedScriptCount) {
    Server server = Server.getShared(kind);
    RedisStore store = fixture.createStore(client, server);
    Jedis admin = fixture.getAdmin(server);
    AtomicLong scriptCount = new AtomicLong();

    runWithNativeClaim(
        admin,
        () -> {
          long initialCount = getCallCount(admin, "evalsha");
          Claim claim = claimAndComplete(store);
          assertThat(getReplayedOutcome(store, claim)).isEqualTo(RESULT);
          scriptCount.set(getCallCount(admin, "evalsha") - initialCount);
          return claim;
        });

    assertThat(scriptCount).hasValue(expectedScriptCount);
  }

  @Test
  void leaseOfNativeClaimStartsAtServerTime() {
    Server server = Server.getShared(ServerKind.REDIS);
    RedisStore store = fixture.createStore(ClientKind.LETTUCE, server);
    Jedis admin = fixture.getAdmin(server);
    long startMillis = getServerMillis(admin);

    Claim claim = runWithNativeClaim(admin, () -> acquire(store, createClaim()));

    assertThat(findRecord(store, claim).createdAt().toEpochMilli())
        .isBetween(startMillis, getServerMillis(admin) + 12);
  }

  @Test
  void clockEstimateFollowsServerTimeAndRequiresFastRecentSample() {
    ServerClock clock = new ServerClock();
    long serverMillis = System.currentTimeMillis() - Duration.ofDays(2).toMillis();

    clock.addSample(serverMillis, System.nanoTime() - Duration.ofMillis(11).toNanos());
    assertThat(clock.getUpperBoundMillis()).isEqualTo(ServerClock.UNKNOWN);
    assertThat(clock.getLowerBoundMillis()).isBetween(serverMillis, serverMillis + 60_000);

    waitUntil(() -> {
      clock.addSample(serverMillis, System.nanoTime());
      assertThat(clock.getUpperBoundMillis()).isBetween(serverMillis, serverMillis + 1_002);
    });
    waitUntil(() -> assertThat(clock.getUpperBoundMillis()).isEqualTo(ServerClock.UNKNOWN));
  }

  @Test
  void releasedScriptsRespectLiveNativeClaimAndTakeOverExpiredOne() throws IOException {
    Server server = Server.getShared(ServerKind.REDIS);
    RedisStore store = fixture.createStore(ClientKind.LETTUCE, server);
    Jedis admin = fixture.getAdmin(server);
    Claim live = runWithNativeClaim(admin, () -> acquire(store, createClaim()));
    Claim expiring =
        runWithNativeClaim(
            admin,
            () ->
                acquire(
                    store, withLease(createClaim(), RecordStatus.RUNNING, Duration.ofMillis(200))));

    assertThat(runReleasedClaimScript(admin, createClaim(live.id())))
        .isEqualTo(admin.get(getKey(live)));
    waitUntil(() -> assertThat(findRecord(store, expiring).leaseAlive()).isFalse());
    assertThat(runReleasedClaimScript(admin, createClaim(expiring.id()))).isEqualTo(-2L);

    assertThat(store.complete(List.of(createCompletion(live, RESULT)))).containsExactly(Ack.DONE);
    assertThat(store.complete(List.of(createCompletion(expiring, RESULT))))
        .containsExactly(Ack.LOST);
  }

  @Test
  void nativeClaimRespectsLiveClaimOfReleasedScript() throws IOException {
    Server server = Server.getShared(ServerKind.REDIS);
    RedisStore store = fixture.createStore(ClientKind.LETTUCE, server);
    Jedis admin = fixture.getAdmin(server);
    Claim live = createClaim();
    assertThat(runReleasedClaimScript(admin, live)).isEqualTo(1L);
    Set<String> resultTypes = new HashSet<>();

    runWithNativeClaim(
        admin,
        () -> {
          resultTypes.add(
              store.claim(List.of(createClaim(live.id()))).getFirst().getClass().getSimpleName());
          return live;
        });

    assertThat(resultTypes).containsExactly("Found");
    assertThat(findRecord(store, live).owner()).isEqualTo(live.owner());
  }

  private static Object runReleasedClaimScript(Jedis admin, Claim claim) throws IOException {
    String script =
        new ClassPathResource("frozen/0.1/record.lua").getContentAsString(UTF_8)
            + new ClassPathResource("frozen/0.1/claim.lua").getContentAsString(UTF_8);
    Object reply =
        admin.eval(
            script.getBytes(UTF_8),
            1,
            getKey(claim),
            RecordFormat.encodeClaim(claim),
            RecordFormat.encodeTtl(claim.ttl()));
    return ((List<?>) reply).getFirst();
  }

  @Test
  void delayedNativeClaimRestartsItsLease() {
    Server server = Server.getShared(ServerKind.REDIS);
    RedisStore store = fixture.createStore(ClientKind.LETTUCE, server);
    Jedis admin = fixture.getAdmin(server);
    runWithNativeClaim(admin, () -> claimAndComplete(store));
    long pauseStartMillis = getServerMillis(admin);

    admin.clientPause(300);
    Claim claim =
        acquire(store, withLease(createClaim(), RecordStatus.RUNNING, Duration.ofSeconds(1)));

    byte[] value = admin.get(getKey(claim));
    long leasedAt = ByteBuffer.wrap(value).getLong(value.length - 8) & 0xFFFF_FFFF_FFFFL;
    assertThat(leasedAt).isGreaterThanOrEqualTo(pauseStartMillis + 300);
  }

  @ParameterizedTest
  @CsvSource({"LETTUCE, REDIS", "LETTUCE, REDIS_6", "JEDIS, VALKEY"})
  void nativeClaimWinsAfterLostReply(ClientKind client, ServerKind kind) {
    Server server = Server.getShared(kind);
    FaultProxy proxy = fixture.closeAfterTest(FaultProxy.start(server));
    RedisStore store = fixture.createStore(client, proxy, LONG_TIMEOUT);
    runWithNativeClaim(fixture.getAdmin(server), () -> claimAndComplete(store));
    proxy.dropNextReply("\r\nNX\r\n");
    List<ClaimResult> results = new ArrayList<>();

    waitUntil(() -> {
      results.addAll(store.claim(List.of(createClaim())));
      assertThat(proxy.isFaultPending()).isFalse();
    });

    assertThat(results).containsOnly(new ClaimResult.Won(1));
  }
}
