package dev.idempotency.redis;

import static dev.idempotency.redis.RedisFixture.LONG_TIMEOUT;
import static dev.idempotency.redis.RedisFixture.RESULT;
import static dev.idempotency.redis.RedisFixture.claimAndComplete;
import static dev.idempotency.redis.RedisFixture.createClaim;
import static dev.idempotency.redis.RedisFixture.createCompletion;
import static dev.idempotency.redis.RedisFixture.getKey;
import static dev.idempotency.redis.RedisFixture.getReplayedOutcome;
import static dev.idempotency.redis.RedisFixture.waitUntil;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.OnUncertain;
import dev.idempotency.Operation;
import dev.idempotency.StoreUnavailableException;
import dev.idempotency.engine.Engine;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.StoreConfigurationException;
import dev.idempotency.test.servers.FaultProxy;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.dao.DataAccessException;
import org.springframework.data.redis.connection.RedisConnectionFactory;

class MinReplicasTest {

  private static final Duration TIMEOUT = Duration.ofMillis(1_500);

  @RegisterExtension final RedisFixture fixture = new RedisFixture();

  private Server replica;
  private FaultProxy proxy;

  private RedisStore createStore(ClientKind client) {
    // Unlike Redis 7.0, Valkey replies to WAIT immediately on a connection that has written
    // nothing.
    Server primary = fixture.startPrimary(ServerKind.VALKEY);
    replica = fixture.startReplica(primary);
    RedisFixture.awaitReplicas(fixture.getAdmin(primary), 1);
    proxy = fixture.closeAfterTest(FaultProxy.start(primary));
    RedisStore store =
        fixture.createStore(
            fixture.destroyAfterTest(client.createFactory(proxy.host(), proxy.port())), TIMEOUT, 1);
    waitUntil(() -> claimAndComplete(store));
    return store;
  }

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS"})
  void operationDoesNotRunUntilReplicaAcknowledgesClaim(ClientKind client) {
    RedisStore store = createStore(client);
    store.allowDataLoss();
    Engine engine = fixture.closeAfterTest(Engine.builder(store).storeTimeout(TIMEOUT).build());
    Operation<Integer> send =
        engine.operation(
            "mails.send", Integer.class, options -> options.onUncertain(OnUncertain.HOLD));
    AtomicInteger executionCounts = new AtomicInteger();
    waitUntil(() -> send.execute("earlier", null, () -> 42));
    replica.suspend();

    assertThatThrownBy(() -> send.execute("k", null, executionCounts::incrementAndGet))
        .isInstanceOf(StoreUnavailableException.class);
    assertThat(executionCounts).hasValue(0);
    waitUntil(() -> assertThat(send.execute("earlier", null, () -> 0)).isEqualTo(42));

    replica.resume();
    waitUntil(
        () -> assertThat(send.execute("k", null, executionCounts::incrementAndGet)).isEqualTo(1));
    assertThat(executionCounts).hasValue(1);
  }

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS"})
  void completionSucceedsOnlyAfterReplication(ClientKind client) {
    RedisStore store = createStore(client);
    Claim claim = createClaim();
    List<Completion> outcome = List.of(createCompletion(claim, RESULT));
    waitUntil(() -> store.claim(List.of(claim)));
    replica.suspend();

    waitUntil(() ->
        assertThatThrownBy(() -> store.complete(outcome))
            .hasMessageContainingAll(
                "0 Redis replicas", "500 ms", "idempotency.redis.min-replicas is 1"));

    replica.resume();
    waitUntil(() -> assertThat(store.complete(outcome)).containsExactly(Ack.DONE));
    assertThat(fixture.getAdmin(replica).get(getKey(claim))).endsWith(RESULT);
  }

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS"})
  void waitIsNotResentOnAnotherConnection(ClientKind client) {
    RedisStore store = createStore(client);
    replica.suspend();
    proxy.dropNextReply("WAIT");

    assertThatThrownBy(() -> store.claim(List.of(createClaim())))
        .isInstanceOf(DataAccessException.class);

    waitUntil(() -> assertThat(proxy.isFaultPending()).isFalse());
  }

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS"})
  void replayDoesNotTimeOutBehindConcurrentWaits(ClientKind client) throws Exception {
    RedisStore store = createStore(client);
    Claim completed = claimAndComplete(store);
    replica.suspend();

    try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
      List<Future<List<ClaimResult>>> claims =
          Stream.generate(() -> threads.submit(() -> store.claim(List.of(createClaim()))))
              .limit(12)
              .toList();
      while (!claims.stream().allMatch(Future::isDone)) {
        assertThat(getReplayedOutcome(store, completed)).isEqualTo(RESULT);
      }

      assertThat(claims).extracting(Future::state).containsOnly(Future.State.FAILED);
    }
  }

  @Test
  void invalidOrUnsupportedMinReplicasIsRejected() {
    Server server = Server.getShared(ServerKind.REDIS);
    RedisConnectionFactory redisson =
        fixture.destroyAfterTest(ClientKind.REDISSON.createFactory(server.host(), server.port()));
    RedisConnectionFactory list =
        fixture.destroyAfterTest(
            ClientKind.STATIC_REPLICAS_LETTUCE.createFactory(server.host(), server.port()));
    Claim claim = createClaim();

    assertThatThrownBy(() -> fixture.createStore(list, LONG_TIMEOUT, -1))
        .isInstanceOf(StoreConfigurationException.class)
        .hasMessageContaining("min-replicas is -1");
    assertThatThrownBy(() -> fixture.createStore(redisson, LONG_TIMEOUT, 1))
        .isInstanceOf(StoreConfigurationException.class)
        .hasMessageContaining("min-replicas needs");
    assertThatThrownBy(() -> fixture.createStore(list, LONG_TIMEOUT, 1).claim(List.of(claim)))
        .hasMessageContaining("min-replicas needs");
    assertThat(fixture.getAdmin(server).exists(getKey(claim))).isFalse();
  }
}
