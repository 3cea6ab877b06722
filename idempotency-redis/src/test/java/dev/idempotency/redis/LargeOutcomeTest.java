package dev.idempotency.redis;

import static dev.idempotency.redis.RedisFixture.KEY_PREFIX;
import static dev.idempotency.redis.RedisFixture.LONG_TIMEOUT;
import static dev.idempotency.redis.RedisFixture.LONG_TTL;
import static dev.idempotency.redis.RedisFixture.RESULT;
import static dev.idempotency.redis.RedisFixture.acquire;
import static dev.idempotency.redis.RedisFixture.awaitReplicas;
import static dev.idempotency.redis.RedisFixture.claimAndComplete;
import static dev.idempotency.redis.RedisFixture.createClaim;
import static dev.idempotency.redis.RedisFixture.createCompletion;
import static dev.idempotency.redis.RedisFixture.findRecord;
import static dev.idempotency.redis.RedisFixture.getKey;
import static dev.idempotency.redis.RedisFixture.getReplayedOutcome;
import static dev.idempotency.redis.RedisFixture.waitUntil;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.test.servers.FaultProxy;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.Gatherers;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import redis.clients.jedis.Jedis;

/** Completions with a large outcome, by compare-and-set and by script. */
class LargeOutcomeTest {

  private static final byte[] LARGE_OUTCOME = new byte[64 * 1024];

  static {
    new Random(1).nextBytes(LARGE_OUTCOME);
  }

  @RegisterExtension final RedisFixture fixture = new RedisFixture();

  private Jedis admin;

  private RedisStore createStore(ClientKind client, ServerKind kind) {
    Server server = fixture.startServer(kind);
    admin = fixture.getAdmin(server);
    return fixture.createStore(client, server);
  }

  private static Claim createTracedClaim(String traceId) {
    Claim claim = createClaim();
    return new Claim(
        claim.id(),
        claim.requestHash(),
        claim.owner(),
        RecordStatus.RUNNING,
        LONG_TTL,
        LONG_TTL,
        traceId);
  }

  private static Ack completeClaim(RedisStore store, Claim claim) {
    return store.complete(List.of(createCompletion(claim, LARGE_OUTCOME))).getFirst();
  }

  @ParameterizedTest
  @CsvSource({"LETTUCE, REDIS", "LETTUCE, REDIS_6", "LETTUCE, VALKEY", "JEDIS, VALKEY"})
  void completionKeepsHeaderAndSetsStatusAndExpiry(ClientKind client, ServerKind kind) {
    RedisStore store = createStore(client, kind);
    Claim small = acquire(store, createClaim());
    Claim expiring = acquire(store, createTracedClaim("a-long-trace-id"));
    Claim persistent = acquire(store, createTracedClaim("trace"));
    byte[] claimValue = admin.get(getKey(expiring));
    Duration ttl = Duration.ofHours(2);
    List<Completion> completions =
        List.of(
            new Completion(
                expiring.id(), expiring.owner(), RecordStatus.COMPLETED, LARGE_OUTCOME, ttl),
            createCompletion(small, RESULT),
            new Completion(
                persistent.id(), persistent.owner(), RecordStatus.FAILED, LARGE_OUTCOME, null));

    // Single items use compare-and-set, and a list uses the script.
    for (int listSize : List.of(1, 3)) {
      completions.stream()
          .gather(Gatherers.windowFixed(listSize))
          .forEach(list -> assertThat(store.complete(list)).containsOnly(Ack.DONE));

      assertThat(admin.dbSize()).isEqualTo(3);
      assertThat(admin.get(getKey(expiring)))
          .startsWith(Arrays.copyOf(claimValue, claimValue.length - 13));
      assertThat(getReplayedOutcome(store, expiring)).isEqualTo(LARGE_OUTCOME);
      assertThat(getReplayedOutcome(store, small)).isEqualTo(RESULT);
      assertThat(findRecord(store, expiring).status()).isEqualTo(RecordStatus.COMPLETED);
      assertThat(findRecord(store, expiring).expiresIn()).isBetween(ttl.minusMinutes(1), ttl);
      assertThat(findRecord(store, persistent).status()).isEqualTo(RecordStatus.FAILED);
      assertThat(findRecord(store, persistent).expiresIn()).isNull();
      assertThat(findRecord(store, persistent).traceId()).isEqualTo("trace");
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS"})
  void completionByAnotherOwnerChangesNothing(ClientKind client) {
    RedisStore store = createStore(client, ServerKind.REDIS);
    Claim running = acquire(store, createClaim());
    byte[] expected = admin.get(getKey(running));

    assertThat(completeClaim(store, createClaim(running.id()))).isEqualTo(Ack.LOST);
    assertThat(completeClaim(store, createClaim())).isEqualTo(Ack.LOST);

    assertThat(admin.get(getKey(running))).isEqualTo(expected);
    assertThat(admin.dbSize()).isEqualTo(1);
  }

  @ParameterizedTest
  @EnumSource(names = {"REDIS", "REDIS_6", "VALKEY"})
  void completionSucceedsOnFullServer(ServerKind kind) {
    RedisStore store = createStore(ClientKind.LETTUCE, kind);
    Claim claim = acquire(store, createClaim());
    admin.configSet("maxmemory", "1");

    assertThat(completeClaim(store, claim)).isEqualTo(Ack.DONE);

    assertThat(getReplayedOutcome(store, claim)).isEqualTo(LARGE_OUTCOME);
    assertThat(admin.dbSize()).isEqualTo(1);
  }

  @Test
  void outcomeReachesPrimaryWhileReplicaIsMissing() {
    Server primary = fixture.startPrimary(ServerKind.VALKEY);
    RedisConnectionFactory factory =
        fixture.destroyAfterTest(ClientKind.LETTUCE.createFactory(primary.host(), primary.port()));
    RedisStore storeWithoutWait = fixture.createStore(factory, LONG_TIMEOUT);
    Claim small = acquire(storeWithoutWait, createClaim());
    Claim large = acquire(storeWithoutWait, createClaim());
    RedisStore store = fixture.createStore(factory, Duration.ofMillis(1_500), 1);
    List<Completion> completions =
        List.of(createCompletion(small, RESULT), createCompletion(large, LARGE_OUTCOME));

    waitUntil(() ->
        assertThatThrownBy(() -> store.complete(completions)).hasMessageContaining("replicas"));

    assertThat(getReplayedOutcome(storeWithoutWait, large)).isEqualTo(LARGE_OUTCOME);
  }

  @ParameterizedTest
  @CsvSource({"LETTUCE, REDIS", "LETTUCE, VALKEY", "JEDIS, VALKEY"})
  void lostReplyDoesNotChangeResult(ClientKind client, ServerKind kind) {
    FaultProxy proxy = fixture.closeAfterTest(FaultProxy.start(Server.getShared(kind)));
    RedisStore store = fixture.createStore(client, proxy, LONG_TIMEOUT);
    claimAndComplete(store);
    Claim claim = acquire(store, createClaim());
    proxy.dropNextReply(KEY_PREFIX);

    assertThat(completeClaim(store, claim)).isEqualTo(Ack.DONE);

    assertThat(proxy.isFaultPending()).isFalse();
    assertThat(getReplayedOutcome(store, claim)).isEqualTo(LARGE_OUTCOME);
  }

  @ParameterizedTest
  @EnumSource(names = {"REDIS", "REDIS_6", "VALKEY"})
  void outcomeSurvivesCrashWithFsyncAlways(ServerKind kind) {
    Server server = fixture.startServer(kind, "--appendonly", "yes", "--appendfsync", "always");
    RedisStore store = fixture.createStore(ClientKind.LETTUCE, server);
    Claim claim = acquire(store, createClaim());
    assertThat(completeClaim(store, claim)).isEqualTo(Ack.DONE);

    server.kill();
    server.restart();

    assertThat(getReplayedOutcome(store, claim)).isEqualTo(LARGE_OUTCOME);
  }

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS"})
  void replicaHasOutcomeWhenCompletionReturns(ClientKind client) {
    Server primary = fixture.startPrimary(ServerKind.VALKEY);
    Jedis replica = fixture.getAdmin(fixture.startReplica(primary));
    awaitReplicas(fixture.getAdmin(primary), 1);
    RedisStore store =
        fixture.createStore(
            fixture.destroyAfterTest(client.createFactory(primary.host(), primary.port())),
            LONG_TIMEOUT,
            1);
    Claim claim = acquire(store, createClaim());

    assertThat(completeClaim(store, claim)).isEqualTo(Ack.DONE);

    assertThat(replica.get(getKey(claim))).endsWith(LARGE_OUTCOME);
  }

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS"})
  void clusterCompletesKeysThatContainBraces(ClientKind client) {
    RedisStore store = fixture.createClusterStore(client, LONG_TIMEOUT);

    for (String key : List.of("plain", "open{", "é", "close}", "{tag}", "{}")) {
      Claim claim = acquire(store, createClaim(new RecordId("braces", client.name(), key)));

      assertThat(completeClaim(store, claim)).isEqualTo(Ack.DONE);
      assertThat(getReplayedOutcome(store, claim)).isEqualTo(LARGE_OUTCOME);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS"})
  void completionSucceedsOnBothNodesOfMigratingSlot(ClientKind client) {
    ClusterFixture cluster = ClusterFixture.getShared();
    RedisStore store = fixture.createClusterStore(client, LONG_TIMEOUT);
    Claim claim = acquire(store, createClaim());

    try (ClusterFixture.SlotMigration migration =
        cluster.beginMigration(new String(getKey(claim), UTF_8))) {
      assertThat(completeClaim(store, claim)).isEqualTo(Ack.DONE);
      assertThat(migration.migrateKeys(Integer.MAX_VALUE)).isPositive();
      assertThat(completeClaim(store, claim)).isEqualTo(Ack.DONE);
    }

    assertThat(completeClaim(store, claim)).isEqualTo(Ack.DONE);
    assertThat(getReplayedOutcome(store, claim)).isEqualTo(LARGE_OUTCOME);
  }
}
