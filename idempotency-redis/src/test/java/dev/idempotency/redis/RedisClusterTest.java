package dev.idempotency.redis;

import static dev.idempotency.redis.RedisFixture.LONG_TIMEOUT;
import static dev.idempotency.redis.RedisFixture.RESULT;
import static dev.idempotency.redis.RedisFixture.createClaim;
import static dev.idempotency.redis.RedisFixture.createCompletion;
import static dev.idempotency.redis.RedisFixture.getReplayedOutcome;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.StoreConfigurationException;
import dev.idempotency.test.servers.Server;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.data.redis.connection.RedisClusterConfiguration;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.jedis.JedisConnectionFactory;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

class RedisClusterTest {

  @RegisterExtension final RedisFixture fixture = new RedisFixture();

  private final ClusterFixture cluster = ClusterFixture.getShared();

  private RedisStore createStore(ClientKind client) {
    return fixture.createClusterStore(client, LONG_TIMEOUT);
  }

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS"})
  void listAcrossNodesIsPipelinedAndKeepsResultOrder(ClientKind client) {
    RedisStore store = createStore(client);
    store.claim(createClaims("", 3_000));
    List<Claim> claims = createClaims("", 300);
    List<Long> reads = getCounters("total_reads_processed");

    assertThat(store.claim(claims)).hasSize(300).containsOnly(new ClaimResult.Won(1));

    // Each node receives about 100 scripts, and each round trip is at least one read.
    List<Long> after = getCounters("total_reads_processed");
    for (int node = 0; node < 3; node++) {
      assertThat(after.get(node) - reads.get(node)).isBetween(2L, 20L);
    }
    assertOwners(store, claims);
  }

  private List<Long> getCounters(String name) {
    return cluster.primaries.stream()
        .map(node -> RedisFixture.getInfoValue(cluster.getAdmin(node), name))
        .toList();
  }

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS"})
  void listInMigratingSlotFindsRecordsOnBothNodes(ClientKind client) {
    RedisStore store = createStore(client);
    String tag = "{half-" + client + "}";
    List<Claim> existing = createClaims(tag, 10);
    List<Claim> absent = createClaims(tag, 10);
    List<Claim> all = Stream.concat(existing.stream(), absent.stream()).toList();
    store.claim(existing);

    try (ClusterFixture.SlotMigration migration = cluster.beginMigration(tag)) {
      assertThat(migration.migrateKeys(5)).isEqualTo(5);
      cluster.primaries.forEach(node -> cluster.getAdmin(node).scriptFlush());

      assertThat(store.claim(existing.stream().map(claim -> createClaim(claim.id())).toList()))
          .hasOnlyElementsOfType(ClaimResult.Found.class);
      assertThat(store.claim(absent)).containsOnly(new ClaimResult.Won(1));
      assertThat(store.renew(all)).containsOnly(Ack.DONE);
      assertThat(
              store.complete(all.stream().map(claim -> createCompletion(claim, RESULT)).toList()))
          .containsOnly(Ack.DONE);
    }

    assertOwners(store, all);
    all.forEach(claim -> assertThat(getReplayedOutcome(store, claim)).isEqualTo(RESULT));
  }

  @Test
  void reshardingUnderLoadNeitherFailsNorRepeatsCalls() throws Exception {
    String[] tags = {"{a}", "{b}", "{c}"};
    LoadGenerator load =
        fixture.closeAfterTest(
            new LoadGenerator(
                List.of(createStore(ClientKind.LETTUCE), createStore(ClientKind.JEDIS)),
                LONG_TIMEOUT,
                tags));
    load.awaitProgress();

    for (String tag : tags) {
      try (ClusterFixture.SlotMigration migration = cluster.beginMigration(tag)) {
        assertThat(migration.migrateKeys(10)).isPositive();
        load.awaitProgress();
      }
    }

    load.awaitProgress();
    load.assertEachKeyRanOnce();
    assertThat(load.getFailures()).isEmpty();
  }

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS"})
  void everyNodeConnectionUsesFactoryCredentials(ClientKind client) {
    String user = "user-" + client;
    cluster.primaries.forEach(
        node -> cluster.getAdmin(node).aclSetUser(user, "on", ">secret", "~*", "+@all"));
    Server seed = cluster.primaries.getFirst();
    RedisClusterConfiguration configuration =
        new RedisClusterConfiguration().clusterNode(seed.host(), seed.port());
    configuration.setUsername(user);
    configuration.setPassword("secret");
    RedisConnectionFactory factory =
        client == ClientKind.JEDIS
            ? new JedisConnectionFactory(configuration)
            : new LettuceConnectionFactory(configuration);

    fixture
        .createStore(fixture.destroyAfterTest(ClientKind.startFactory(factory)), LONG_TIMEOUT)
        .claim(createClaims("", 100));

    for (Server node : cluster.primaries) {
      assertThat(cluster.getAdmin(node).clientList())
          .containsPattern("cmd=eval(sha)? user=" + user);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS", "REDISSON"})
  void evictionCheckCoversEveryPrimary(ClientKind client) {
    RedisStore store = createStore(client);
    store.requireNoEviction();

    for (Server node : cluster.primaries) {
      cluster
          .getAdmin(node)
          .configSet(Map.of("maxmemory", "10gb", "maxmemory-policy", "allkeys-lru"));
      try {
        assertThatExceptionOfType(StoreConfigurationException.class)
            .isThrownBy(store::requireNoEviction)
            .withMessageContainingAll("allkeys-lru", ":" + node.port());
      } finally {
        cluster.getAdmin(node).configSet("maxmemory", "0");
      }
    }
  }

  private static List<Claim> createClaims(String tag, int count) {
    return Stream.generate(
            () -> createClaim(new RecordId("orders.place", "", tag + UUID.randomUUID())))
        .limit(count)
        .toList();
  }

  private static void assertOwners(RedisStore store, List<Claim> claims) {
    assertThat(store.find(claims.stream().map(Claim::id).toList()))
        .extracting(found -> found.orElseThrow().owner())
        .isEqualTo(claims.stream().map(Claim::owner).toList());
  }
}
