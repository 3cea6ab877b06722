package dev.idempotency.redis;

import static dev.idempotency.redis.RedisFixture.LONG_TIMEOUT;
import static dev.idempotency.redis.RedisFixture.LONG_TTL;
import static dev.idempotency.redis.RedisFixture.RESULT;
import static dev.idempotency.redis.RedisFixture.acquire;
import static dev.idempotency.redis.RedisFixture.awaitReplicas;
import static dev.idempotency.redis.RedisFixture.claimAndComplete;
import static dev.idempotency.redis.RedisFixture.createClaim;
import static dev.idempotency.redis.RedisFixture.createCompletion;
import static dev.idempotency.redis.RedisFixture.getCallCount;
import static dev.idempotency.redis.RedisFixture.getKey;
import static dev.idempotency.redis.RedisFixture.getReplayedOutcome;
import static dev.idempotency.redis.RedisFixture.waitUntil;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.test.servers.FaultProxy;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import io.lettuce.core.ReadFrom;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.context.Lifecycle;
import org.springframework.data.redis.connection.RedisConnection;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;
import org.springframework.data.redis.connection.RedisStaticMasterReplicaConfiguration;
import org.springframework.data.redis.connection.jedis.JedisConnectionFactory;
import org.springframework.data.redis.connection.lettuce.LettuceClientConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.core.RedisConnectionUtils;
import redis.clients.jedis.Jedis;

class RedisConnectionTest {

  @RegisterExtension final RedisFixture fixture = new RedisFixture();

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS"})
  void listTakesOneRoundTripAndFirstCallTakesTwo(ClientKind client) {
    FaultProxy proxy = fixture.startProxy();
    RedisStore store = fixture.createStore(client, proxy, LONG_TIMEOUT);
    Claim warmUp = claimAndComplete(store);
    store.complete(List.of(createCompletion(warmUp, RESULT)));
    store.renew(List.of(warmUp));
    store.find(List.of(warmUp.id()));
    List<Claim> claims = Stream.generate(RedisFixture::createClaim).limit(20).toList();

    proxy.resetRoundTripCount();
    claimAndComplete(store);
    assertThat(proxy.getRoundTripCount()).isEqualTo(2);

    proxy.resetRoundTripCount();
    store.claim(claims);
    store.renew(claims);
    store.find(claims.stream().map(Claim::id).toList());
    store.complete(claims.stream().map(claim -> createCompletion(claim, RESULT)).toList());
    assertThat(proxy.getRoundTripCount()).isEqualTo(4);
  }

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS", "REDISSON"})
  void listAboveLuaUnpackLimitKeepsResultOrder(ClientKind client) {
    RedisStore store = fixture.createStore(client, Server.getShared(ServerKind.REDIS));
    List<Claim> claims = Stream.generate(RedisFixture::createClaim).limit(9_001).toList();

    assertThat(store.claim(claims)).hasSize(9_001).containsOnly(new ClaimResult.Won(1));

    assertThat(store.find(claims.stream().map(Claim::id).toList()))
        .extracting(found -> found.orElseThrow().owner())
        .isEqualTo(claims.stream().map(Claim::owner).toList());
  }

  @ParameterizedTest
  @EnumSource(names = {"POOLED_LETTUCE", "JEDIS"})
  void storeIgnoresExhaustedApplicationPoolAndOpenMulti(ClientKind client) {
    Server server = Server.getShared(ServerKind.REDIS);
    RedisConnectionFactory factory =
        fixture.destroyAfterTest(client.createFactory(server.host(), server.port()));
    RedisStore store = fixture.createStore(factory, LONG_TIMEOUT);
    Claim claim = createClaim();

    runInMulti(
        factory,
        () -> {
          assertThat(store.claim(List.of(claim))).containsExactly(new ClaimResult.Won(1));
          assertThat(store.renew(List.of(claim))).containsExactly(Ack.DONE);
          assertThat(store.complete(List.of(createCompletion(claim, RESULT))))
              .containsExactly(Ack.DONE);
        });

    assertThat(getReplayedOutcome(store, claim)).isEqualTo(RESULT);
  }

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "STATIC_REPLICAS_LETTUCE", "REDISSON"})
  void recordSurvivesDiscardedApplicationMulti(ClientKind client) {
    Server server = Server.getShared(ServerKind.REDIS);
    RedisConnectionFactory factory =
        fixture.destroyAfterTest(client.createFactory(server.host(), server.port()));
    RedisStore store = fixture.createStore(factory, LONG_TIMEOUT);
    AtomicReference<Claim> completed = new AtomicReference<>();

    runInMulti(factory, () -> completed.set(claimAndComplete(store)));

    assertThat(getReplayedOutcome(store, completed.get())).isEqualTo(RESULT);
  }

  private static void runInMulti(RedisConnectionFactory factory, Runnable calls) {
    RedisConnection connection = RedisConnectionUtils.bindConnection(factory);
    try {
      connection.multi();
      calls.run();
      connection.discard();
    } finally {
      RedisConnectionUtils.unbindConnection(factory);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS"})
  void dedicatedConnectionsUseFactoryPasswordAndDatabase(ClientKind client) {
    Server server = fixture.startServer(ServerKind.REDIS, "--requirepass", "secret");
    RedisStandaloneConfiguration configuration =
        new RedisStandaloneConfiguration(server.host(), server.port());
    configuration.setPassword("secret");
    configuration.setDatabase(3);
    RedisConnectionFactory factory =
        client == ClientKind.JEDIS
            ? new JedisConnectionFactory(configuration)
            : new LettuceConnectionFactory(configuration);

    Claim claim =
        claimAndComplete(
            fixture.createStore(
                fixture.destroyAfterTest(ClientKind.startFactory(factory)), LONG_TIMEOUT));

    Jedis admin = fixture.getAdmin(server);
    admin.auth("secret");
    admin.select(3);
    assertThat(admin.exists(RedisFixture.getKey(claim))).isTrue();
  }

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS"})
  void storeWorksAfterFactoryHasStopped(ClientKind client) {
    Server server = Server.getShared(ServerKind.REDIS);
    RedisConnectionFactory factory =
        fixture.destroyAfterTest(client.createFactory(server.host(), server.port()));
    RedisStore connectedStore = fixture.createStore(factory, LONG_TIMEOUT);
    RedisStore unusedStore = fixture.createStore(factory, LONG_TIMEOUT);
    Claim claim = acquire(connectedStore, createClaim());

    ((Lifecycle) factory).stop();

    assertThat(connectedStore.renew(List.of(claim))).containsExactly(Ack.DONE);
    assertThat(connectedStore.complete(List.of(createCompletion(claim, RESULT))))
        .containsExactly(Ack.DONE);
    assertThat(getReplayedOutcome(unusedStore, claim)).isEqualTo(RESULT);
  }

  @Test
  void readFromWithReplicaAsHostUsesThePrimary() {
    Server primary = fixture.startPrimary(ServerKind.REDIS);
    Server replica = fixture.startReplica(primary);
    awaitReplicas(fixture.getAdmin(primary), 1);
    RedisConnectionFactory factory =
        new LettuceConnectionFactory(
            new RedisStandaloneConfiguration(replica.host(), replica.port()),
            LettuceClientConfiguration.builder().readFrom(ReadFrom.REPLICA_PREFERRED).build());
    RedisStore store =
        fixture.createStore(
            fixture.destroyAfterTest(ClientKind.startFactory(factory)), LONG_TIMEOUT);

    store.requireNoEviction();
    Claim claim = claimAndComplete(store);

    assertThat(store.list(claim.id().operation(), false, 10)).containsExactly(claim.id());
    assertThat(getCallCount(fixture.getAdmin(replica), "scan")).isZero();
  }

  @Test
  void staticReplicaListIsScannedOnThePrimary() {
    Server primary = fixture.startPrimary(ServerKind.REDIS);
    Server replica = fixture.startReplica(primary);
    awaitReplicas(fixture.getAdmin(primary), 1);
    RedisConnectionFactory factory =
        new LettuceConnectionFactory(
            new RedisStaticMasterReplicaConfiguration(replica.host(), replica.port())
                .node(primary.host(), primary.port()),
            LettuceClientConfiguration.builder().readFrom(ReadFrom.REPLICA_PREFERRED).build());
    RedisStore store =
        fixture.createStore(
            fixture.destroyAfterTest(ClientKind.startFactory(factory)), LONG_TIMEOUT);

    store.requireNoEviction();
    assertThat(store.list("orders.place", false, 10)).isEmpty();
    Claim claim = claimAndComplete(store);

    assertThat(store.list("orders.place", false, 10)).containsExactly(claim.id());
    assertThat(getCallCount(fixture.getAdmin(replica), "scan")).isZero();
  }

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS"})
  void listsWorkOnServerThatRejectsCrossSlotScripts(ClientKind client) {
    // To a standalone client, a one-node cluster behaves like a sharding proxy.
    Server server = fixture.startServer(ServerKind.REDIS, "--cluster-enabled", "yes");
    Jedis admin = fixture.getAdmin(server);
    admin.clusterAddSlotsRange(0, 16_383);
    waitUntil(() -> assertThat(admin.clusterInfo()).contains("cluster_state:ok"));
    RedisStore store = fixture.createStore(client, server);
    List<Claim> claims = Stream.generate(RedisFixture::createClaim).limit(10).toList();

    assertThat(store.claim(claims)).hasSize(10).containsOnly(new ClaimResult.Won(1));
    assertThat(store.renew(claims)).hasSize(10).containsOnly(Ack.DONE);
  }

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS", "REDISSON"})
  void heldListOmitsLiveLeasesAndCorruptValues(ClientKind client) {
    Server server = Server.getShared(ServerKind.REDIS);
    RedisStore store = fixture.createStore(client, server);
    String operation = UUID.randomUUID().toString();
    List<Claim> claims =
        Stream.of("live", "ended", "corrupt")
            .map(key ->
                new Claim(
                    new RecordId(operation, "", key),
                    new byte[32],
                    1,
                    RecordStatus.HELD,
                    LONG_TTL,
                    null,
                    null))
            .toList();
    store.claim(claims);
    RecordId ended = claims.get(1).id();
    store.complete(List.of(new Completion(ended, 1, RecordStatus.HELD, new byte[1000], null)));
    fixture.getAdmin(server).set(getKey(claims.get(2)), RESULT);

    assertThat(store.list(operation, true, 10)).containsExactly(ended);
    assertThat(store.list(operation, false, 10)).hasSize(3);
  }

  @ParameterizedTest
  @EnumSource(names = {"REDIS", "REDIS_6", "VALKEY"})
  void documentedAclIsSufficient(ServerKind kind) {
    Server server = fixture.startServer(kind, "--appendonly", "yes", "--appendfsync", "always");
    fixture
        .getAdmin(server)
        .aclSetUser(
            "store",
            "on >secret ~idempotency:* +eval +evalsha +get +mget +set +getex +pexpire +pttl +scan +time +info +config|get"
                .split(" ", -1));
    RedisStandaloneConfiguration configuration =
        new RedisStandaloneConfiguration(server.host(), server.port());
    configuration.setUsername("store");
    configuration.setPassword("secret");
    RedisStore store =
        fixture.createStore(
            fixture.destroyAfterTest(
                ClientKind.startFactory(new LettuceConnectionFactory(configuration))),
            LONG_TIMEOUT);

    store.requireNoEviction();
    store.requireDurability();
    assertThat(store.registerApplication("orders")).isEqualTo("orders");
    Claim completed = claimAndComplete(store);
    assertThat(getReplayedOutcome(store, completed)).isEqualTo(RESULT);
    store.delete(completed.id());
    Claim running = acquire(store, createClaim());
    assertThat(store.renew(List.of(running))).containsExactly(Ack.DONE);
    assertThat(store.list("orders.place", false, 10)).containsExactly(running.id());
    assertThat(store.list("orders.place", true, 10)).isEmpty();
  }

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS"})
  void storeWorksAfterFactoryRestart(ClientKind client) {
    Server server = Server.getShared(ServerKind.REDIS);
    RedisConnectionFactory factory =
        fixture.destroyAfterTest(client.createFactory(server.host(), server.port()));
    RedisStore store = fixture.createStore(factory, LONG_TIMEOUT);
    Claim completed = claimAndComplete(store);

    ((Lifecycle) factory).stop();
    ((Lifecycle) factory).start();

    assertThat(getReplayedOutcome(store, completed)).isEqualTo(RESULT);
  }

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS"})
  void storeHoldsConnectionsAndThreadsOnlyBetweenFirstUseAndClose(ClientKind client) {
    Server server = fixture.startServer(ServerKind.REDIS);
    Jedis admin = fixture.getAdmin(server);

    RedisConnectionFactory factory =
        fixture.destroyAfterTest(client.createFactory(server.host(), server.port()));
    Set<Thread> before = Thread.getAllStackTraces().keySet();
    long baselineCount = RedisFixture.getInfoValue(admin, "connected_clients");
    RedisStore store = fixture.createStore(factory, LONG_TIMEOUT);
    assertThat(RedisFixture.getInfoValue(admin, "connected_clients")).isEqualTo(baselineCount);
    store.renew(List.of(claimAndComplete(store)));
    assertThat(RedisFixture.getInfoValue(admin, "connected_clients")).isEqualTo(baselineCount + 2);

    store.close();

    await()
        .atMost(LONG_TIMEOUT)
        .until(() -> RedisFixture.getInfoValue(admin, "connected_clients") == baselineCount);
    await()
        .atMost(LONG_TIMEOUT)
        .untilAsserted(() ->
            assertThat(Thread.getAllStackTraces().keySet())
                .filteredOn(thread -> thread.getName().startsWith("lettuce-"))
                .isSubsetOf(before));
    assertThatThrownBy(() -> claimAndComplete(store)).hasMessage("The Redis store is closed");
  }
}
