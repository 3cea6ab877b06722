package dev.idempotency.redis;

import static dev.idempotency.redis.RedisFixture.LONG_TIMEOUT;
import static dev.idempotency.redis.RedisFixture.LONG_TTL;
import static dev.idempotency.redis.RedisFixture.RESULT;
import static dev.idempotency.redis.RedisFixture.acquire;
import static dev.idempotency.redis.RedisFixture.createClaim;
import static dev.idempotency.redis.RedisFixture.createCompletion;
import static dev.idempotency.redis.RedisFixture.getCallCount;
import static dev.idempotency.redis.RedisFixture.getKey;
import static dev.idempotency.redis.RedisFixture.getReplayedOutcome;
import static dev.idempotency.redis.RedisFixture.waitUntil;
import static dev.idempotency.redis.RedisFixture.withLease;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.test.servers.Server;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.dao.DataAccessException;
import org.springframework.dao.QueryTimeoutException;
import redis.clients.jedis.Jedis;

/** Cluster nodes that fail, and cluster configurations other than the default. */
class ClusterFaultTest {

  private static final Duration TIMEOUT = Duration.ofSeconds(1);

  @RegisterExtension final RedisFixture fixture = new RedisFixture();

  private RedisStore createStore(
      ClientKind client, ClusterFixture cluster, Duration timeout, int minReplicas) {
    return fixture.createStore(
        fixture.destroyAfterTest(client.createClusterFactory(cluster.primaries.getFirst())),
        timeout,
        minReplicas);
  }

  private static <T> List<T> concat(List<T> first, List<T> second) {
    return Stream.concat(first.stream(), second.stream()).toList();
  }

  @Test
  void killedNodeFailsOnlyItsOwnItems() {
    // The node timeout keeps the other nodes from declaring the cluster down.
    ClusterFixture cluster = new ClusterFixture(fixture, "--cluster-node-timeout", "120000");
    List<RedisStore> stores =
        Stream.of(ClientKind.LETTUCE, ClientKind.JEDIS)
            .map(client -> createStore(client, cluster, LONG_TIMEOUT, 0))
            .toList();
    Server failingNode = cluster.primaries.getFirst();
    List<Claim> failingClaims = cluster.createClaimsOn(failingNode, 2);
    stores.forEach(store -> store.claim(failingClaims));

    failingNode.kill();

    for (RedisStore store : stores) {
      List<Claim> healthyClaims = cluster.createClaimsOn(cluster.primaries.getLast(), 3);
      List<Claim> claims = concat(failingClaims, healthyClaims);
      long startNanos = System.nanoTime();
      assertThat(store.claim(claims))
          .extracting(result -> result.getClass().getSimpleName())
          .containsExactly("Failed", "Failed", "Won", "Won", "Won");
      List<Ack> expected = List.of(Ack.AGAIN, Ack.AGAIN, Ack.DONE, Ack.DONE, Ack.DONE);
      assertThat(store.renew(claims)).isEqualTo(expected);
      assertThat(
              store.complete(
                  claims.stream().map(claim -> createCompletion(claim, RESULT)).toList()))
          .isEqualTo(expected);
      assertThatThrownBy(() -> store.claim(failingClaims)).isInstanceOf(DataAccessException.class);
      assertThat(getReplayedOutcome(store, healthyClaims.getFirst())).isEqualTo(RESULT);
      assertThat(Duration.ofNanos(System.nanoTime() - startNanos)).isLessThan(LONG_TIMEOUT);
      assertThat(store.getCapabilities().maxBatchSize()).isEqualTo(1);
    }

    failingNode.restart();
    for (RedisStore store : stores) {
      waitUntil(() -> assertThat(store.claim(failingClaims)).containsOnly(new ClaimResult.Won(1)));
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS"})
  void suspendedNodeDelaysNoOtherItemAndIgnoresLateHeldClaim(ClientKind client) {
    ClusterFixture cluster = ClusterFixture.getShared();
    Server failingNode = cluster.primaries.getFirst();
    RedisStore store = createStore(client, cluster, TIMEOUT, 0);
    List<Claim> healthyClaims = cluster.createClaimsOn(cluster.primaries.getLast(), 2);
    List<Claim> running = concat(cluster.createClaimsOn(failingNode, 1), healthyClaims);
    Claim late =
        withLease(cluster.createClaimsOn(failingNode, 1).getFirst(), RecordStatus.HELD, LONG_TTL);
    waitUntil(() -> assertThat(store.claim(running)).containsOnly(new ClaimResult.Won(1)));
    Jedis admin = cluster.getAdmin(failingNode);
    cluster.getAdmin(cluster.primaries.getLast()).scriptFlush();
    long timeCalls = getCallCount(admin, "time");

    failingNode.suspend();
    try {
      assertThatThrownBy(() -> store.claim(List.of(late)))
          .isInstanceOf(QueryTimeoutException.class);
      assertThat(
              store.complete(
                  running.stream().map(claim -> createCompletion(claim, RESULT)).toList()))
          .containsExactly(Ack.AGAIN, Ack.DONE, Ack.DONE);
      assertThat(getReplayedOutcome(store, healthyClaims.getFirst())).isEqualTo(RESULT);
    } finally {
      failingNode.resume();
    }

    waitUntil(() ->
        assertThat(getCallCount(admin, "time"))
            .as("runs of the claim script")
            .isGreaterThan(timeCalls));
    assertThat(admin.exists(getKey(late))).isFalse();
    waitUntil(() -> acquire(store, late));
  }

  @Test
  void hostNamesAndMinReplicasWorkDuringSlotMigration() {
    ClusterFixture cluster =
        new ClusterFixture(
            fixture,
            "--cluster-announce-hostname",
            "localhost",
            "--cluster-preferred-endpoint-type",
            "hostname");
    List<Server> replicas = cluster.addReplicas();

    for (ClientKind client : List.of(ClientKind.LETTUCE, ClientKind.JEDIS)) {
      RedisStore store = createStore(client, cluster, Duration.ofSeconds(3), 1);
      store.requireNoEviction(LONG_TIMEOUT);
      String operation = "{" + client + "}";
      Claim first = createClaim(new RecordId(operation, "", "first"));
      Claim second = createClaim(new RecordId(operation, "", "second"));
      waitUntil(() -> acquire(store, first));

      try (ClusterFixture.SlotMigration migration = cluster.beginMigration(operation)) {
        Server targetReplica = replicas.get(cluster.primaries.indexOf(migration.getTarget()));
        targetReplica.suspend();
        waitUntil(() ->
            assertThatThrownBy(() -> store.claim(List.of(second)))
                .hasMessageContaining("0 Redis replicas"));
        targetReplica.resume();
        waitUntil(() -> acquire(store, second));
      }

      assertThat(store.list(operation, false, 10))
          .containsExactlyInAnyOrder(first.id(), second.id());
    }
  }
}
