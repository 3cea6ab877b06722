package dev.idempotency.redis;

import static dev.idempotency.redis.RedisFixture.claimAndComplete;
import static dev.idempotency.redis.RedisFixture.getKey;
import static dev.idempotency.redis.RedisFixture.waitUntil;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.test.servers.Sentinel;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import io.lettuce.core.ReadFrom;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.springframework.data.redis.connection.RedisClusterConfiguration;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.RedisSentinelConfiguration;
import org.springframework.data.redis.connection.jedis.JedisConnectionFactory;
import org.springframework.data.redis.connection.lettuce.LettuceClientConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import redis.clients.jedis.Jedis;

/** Both clients are connected during each failover. Lettuce's factory prefers replicas. */
class RedisFailoverTest {

  private static final Duration TIMEOUT = Duration.ofSeconds(3);
  private static final LettuceClientConfiguration FROM_REPLICAS =
      LettuceClientConfiguration.builder().readFrom(ReadFrom.REPLICA_PREFERRED).build();

  @RegisterExtension final RedisFixture fixture = new RedisFixture();

  @Test
  void clusterFailoverUnderLoadLosesNoAcknowledgedRecord() throws Exception {
    ClusterFixture cluster = new ClusterFixture(fixture, "--cluster-node-timeout", "2500");
    List<Server> replicas = cluster.addReplicas();
    // The only seed node of the factories.
    Server crashingNode = cluster.primaries.getFirst();
    RedisClusterConfiguration configuration =
        new RedisClusterConfiguration().clusterNode(crashingNode.host(), crashingNode.port());
    List<RedisStore> stores =
        createStores(
            1,
            new LettuceConnectionFactory(configuration, FROM_REPLICAS),
            new JedisConnectionFactory(configuration));
    LoadGenerator load = fixture.closeAfterTest(new LoadGenerator(stores, TIMEOUT, ""));
    load.awaitProgress();
    assertNoReadsOn(replicas, stores);
    List<Claim> running = Stream.generate(RedisFixture::createClaim).limit(30).toList();
    waitUntil(() -> assertThat(stores.get(1).claim(running)).containsOnly(new ClaimResult.Won(1)));

    crashingNode.kill();

    waitUntil(() -> assertThat(cluster.getAdmin(replicas.get(0)).info()).contains("role:master"));
    for (RedisStore store : stores) {
      waitUntil(() -> assertThat(store.renew(running)).containsOnly(Ack.DONE));
    }
    // The new primary needs a replica before it can accept claims.
    crashingNode.restart();
    load.awaitProgress();
    load.assertEachKeyRanOnce();
  }

  @Test
  void storeFollowsSentinelThroughCrashAndPlannedFailover() throws Exception {
    Server primary = fixture.startPrimary(ServerKind.REDIS);
    List<Server> replicas = List.of(fixture.startReplica(primary), fixture.startReplica(primary));
    RedisFixture.awaitReplicas(fixture.getAdmin(primary), 2);
    RedisSentinelConfiguration configuration =
        new RedisSentinelConfiguration().master(Sentinel.PRIMARY);
    List<Jedis> sentinels = startSentinels(primary, configuration);
    List<RedisStore> stores =
        createStores(
            1,
            new LettuceConnectionFactory(configuration, FROM_REPLICAS),
            new JedisConnectionFactory(configuration));
    assertEvictionIsCheckedOn(primary, stores);
    LoadGenerator load = fixture.closeAfterTest(new LoadGenerator(stores, TIMEOUT, ""));
    load.awaitProgress();
    assertNoReadsOn(replicas, stores);

    primary.kill();

    waitUntil(() ->
        assertThat(sentinels).allMatch(sentinel -> getPrimaryPort(sentinel) != primary.port()));
    load.awaitProgress();
    load.assertEachKeyRanOnce();

    // These stores do not run WAIT, so only Sentinel's announcement can make them switch.
    List<RedisStore> storesWithoutWait =
        createStores(
            0,
            new LettuceConnectionFactory(configuration),
            new JedisConnectionFactory(configuration));
    storesWithoutWait.forEach(RedisFixture::claimAndComplete);
    Server formerPrimary = findPrimary(replicas, sentinels.getFirst());
    Server next = replicas.get(1 - replicas.indexOf(formerPrimary));
    // Prevents its demotion, so that it continues to accept writes.
    fixture.getAdmin(formerPrimary).aclSetUser("default", "-slaveof", "-replicaof");
    waitUntil(() -> sentinels.getFirst().sentinelFailover(Sentinel.PRIMARY));
    // Reconnects each time, because Sentinel closes the connections of a promoted server.
    waitUntil(() -> assertThat(fixture.getAdmin(next).info()).contains("role:master"));
    for (RedisStore store : storesWithoutWait) {
      waitUntil(() ->
          assertThat(fixture.getAdmin(next).exists(getKey(claimAndComplete(store)))).isTrue());
    }
    assertThat(fixture.getAdmin(formerPrimary).info()).contains("role:master");
  }

  private List<Jedis> startSentinels(Server primary, RedisSentinelConfiguration configuration) {
    List<Jedis> sentinels = new ArrayList<>();
    for (int i = 0; i < 3; i++) {
      Sentinel sentinel = fixture.closeAfterTest(Sentinel.startMonitoring(primary, 2));
      configuration.sentinel(sentinel.host(), sentinel.port());
      sentinels.add(fixture.closeAfterTest(new Jedis(sentinel.host(), sentinel.port(), 30_000)));
    }
    waitUntil(
        () -> assertThat(sentinels).allMatch(one -> one.info().contains("slaves=2,sentinels=3")));
    return sentinels;
  }

  private static int getPrimaryPort(Jedis sentinel) {
    return Integer.parseInt(sentinel.sentinelGetMasterAddrByName(Sentinel.PRIMARY).get(1));
  }

  private static Server findPrimary(List<Server> servers, Jedis sentinel) {
    int port = getPrimaryPort(sentinel);
    return servers.stream().filter(server -> server.port() == port).findFirst().orElseThrow();
  }

  private List<RedisStore> createStores(int minReplicas, RedisConnectionFactory... factories) {
    return Stream.of(factories)
        .map(factory -> fixture.destroyAfterTest(ClientKind.startFactory(factory)))
        .map(factory -> fixture.createStore(factory, TIMEOUT, minReplicas))
        .toList();
  }

  private void assertEvictionIsCheckedOn(Server primary, List<RedisStore> stores) {
    Jedis admin = fixture.getAdmin(primary);
    admin.configSet(Map.of("maxmemory", "10gb", "maxmemory-policy", "allkeys-lru"));
    for (RedisStore store : stores) {
      waitUntil(
          () -> assertThatThrownBy(store::requireNoEviction).hasMessageContaining("allkeys-lru"));
    }
    admin.configSet("maxmemory", "0");
    stores.forEach(store -> waitUntil(store::requireNoEviction));
  }

  private void assertNoReadsOn(List<Server> replicas, List<RedisStore> stores) {
    for (RedisStore store : stores) {
      waitUntil(() ->
          assertThat(store.find(List.of(claimAndComplete(store).id())).getFirst()).isPresent());
    }
    for (Server replica : replicas) {
      assertThat(fixture.getAdmin(replica).info("commandstats"))
          .doesNotContain("cmdstat_eval", "cmdstat_mget");
    }
  }
}
