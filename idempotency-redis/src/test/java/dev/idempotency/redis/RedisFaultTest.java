package dev.idempotency.redis;

import static dev.idempotency.redis.RedisFixture.KEY_PREFIX;
import static dev.idempotency.redis.RedisFixture.LONG_TIMEOUT;
import static dev.idempotency.redis.RedisFixture.RESULT;
import static dev.idempotency.redis.RedisFixture.claimAndComplete;
import static dev.idempotency.redis.RedisFixture.createClaim;
import static dev.idempotency.redis.RedisFixture.createCompletion;
import static dev.idempotency.redis.RedisFixture.getReplayedOutcome;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.test.servers.FaultProxy;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.dao.DataAccessException;
import org.springframework.dao.QueryTimeoutException;
import redis.clients.jedis.Jedis;

class RedisFaultTest {

  private static final Duration SHORT_TIMEOUT = Duration.ofMillis(300);

  @RegisterExtension final RedisFixture fixture = new RedisFixture();

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS", "REDISSON"})
  void lostReplyDoesNotChangeResult(ClientKind client) {
    FaultProxy proxy = fixture.startProxy();
    RedisStore store = fixture.createStore(client, proxy, LONG_TIMEOUT);
    store.renew(List.of(claimAndComplete(store)));
    Claim claim = createClaim();
    Claim next = RedisFixture.createClaim(claim.id());
    Completion release =
        new Completion(
            claim.id(), claim.owner(), RecordStatus.RELEASED, new byte[0], RedisFixture.LONG_TTL);

    assertThat(callWithLostReply(proxy, () -> store.claim(List.of(claim))))
        .isEqualTo(new ClaimResult.Won(1));
    assertThat(callWithLostReply(proxy, () -> store.renew(List.of(claim)))).isEqualTo(Ack.DONE);
    assertThat(callWithLostReply(proxy, () -> store.complete(List.of(release))))
        .isEqualTo(Ack.DONE);
    assertThat(callWithLostReply(proxy, () -> store.claim(List.of(next))))
        .isEqualTo(new ClaimResult.Won(2));
    assertThat(
            callWithLostReply(proxy, () -> store.complete(List.of(createCompletion(next, RESULT)))))
        .isEqualTo(Ack.DONE);
    assertThat(getReplayedOutcome(store, claim)).isEqualTo(RESULT);
  }

  private static <T> T callWithLostReply(FaultProxy proxy, Supplier<List<T>> call) {
    proxy.dropNextReply(KEY_PREFIX);
    T result = call.get().getFirst();
    assertThat(proxy.isFaultPending()).isFalse();
    return result;
  }

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS", "REDISSON"})
  void scriptsAreReloadedAfterScriptFlush(ClientKind client) {
    Server server = fixture.startServer(ServerKind.REDIS);
    RedisStore store = fixture.createStore(client, server);
    Claim completed = claimAndComplete(store);

    fixture.getAdmin(server).scriptFlush();

    assertThat(getReplayedOutcome(store, completed)).isEqualTo(RESULT);
    claimAndComplete(store);
  }

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS", "REDISSON"})
  void recordsAndClaimsSurviveCrashWithFsyncAlways(ClientKind client) {
    Server server =
        fixture.startServer(ServerKind.REDIS, "--appendonly", "yes", "--appendfsync", "always");
    RedisStore store = fixture.createStore(client, server);
    Claim completed = claimAndComplete(store);
    Claim running = createClaim();
    store.claim(List.of(running));
    store.renew(List.of(running));

    server.kill();
    server.restart();

    assertThat(getReplayedOutcome(store, completed)).isEqualTo(RESULT);
    assertThat(store.renew(List.of(running))).containsExactly(Ack.DONE);
    assertThat(store.complete(List.of(createCompletion(running, RESULT))))
        .containsExactly(Ack.DONE);
  }

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS"})
  void stoppedServerFailsFastAndFirstCallAfterRestartSucceeds(ClientKind client) {
    Server server = fixture.startServer(ServerKind.REDIS);
    RedisStore store = fixture.createStore(client, server);
    claimAndComplete(store);
    server.stop();

    assertThatThrownBy(() -> store.claim(List.of(createClaim())))
        .isInstanceOf(DataAccessException.class)
        .isNotInstanceOf(QueryTimeoutException.class);

    server.restart();
    claimAndComplete(store);
  }

  @ParameterizedTest
  @EnumSource
  void suspendedServerTimesOutBeforeAndAfterConnecting(ClientKind client) {
    Server server = fixture.startServer(ServerKind.REDIS);
    RedisStore store =
        fixture.createStore(
            fixture.destroyAfterTest(client.createFactory(server.host(), server.port())),
            SHORT_TIMEOUT);

    for (int round = 0; round < 2; round++) {
      server.suspend();
      assertTimesOut(() -> store.claim(List.of(createClaim())));
      assertTimesOut(() -> store.renew(List.of(createClaim())));
      server.resume();
      awaitAvailability(store);
    }
  }

  @Test
  void evictionCheckTimesOutOnUnresponsiveServer() {
    FaultProxy proxy = fixture.startProxy();
    RedisStore store = fixture.createStore(ClientKind.JEDIS, proxy, SHORT_TIMEOUT);
    proxy.bufferTraffic();

    assertTimesOut(store::requireNoEviction);
    proxy.resumeTraffic();
  }

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS"})
  void unresponsiveConnectionIsReplaced(ClientKind client) {
    Server server = fixture.startServer(ServerKind.REDIS);
    FaultProxy proxy = fixture.closeAfterTest(FaultProxy.start(server));
    RedisStore store = fixture.createStore(client, proxy, SHORT_TIMEOUT);
    awaitAvailability(store);
    Jedis admin = fixture.getAdmin(server);
    long before = getConnectionCount(admin);

    proxy.bufferTraffic();
    assertTimesOut(() -> store.claim(List.of(createClaim())));
    proxy.resumeTraffic();

    await().atMost(LONG_TIMEOUT).ignoreExceptions().untilAsserted(() -> claimAndComplete(store));
    assertThat(getConnectionCount(admin)).isGreaterThan(before);
  }

  @Test
  void connectionWithUnansweredHandshakeIsReplaced() {
    Server server = fixture.startServer(ServerKind.REDIS);
    FaultProxy proxy = fixture.closeAfterTest(FaultProxy.start(server));
    RedisStore store = fixture.createStore(ClientKind.LETTUCE, proxy, SHORT_TIMEOUT);
    Jedis admin = fixture.getAdmin(server);
    long initialCount = getConnectionCount(admin);
    proxy.bufferTraffic();

    await()
        .atMost(Duration.ofSeconds(20))
        .untilAsserted(() -> {
          assertThatThrownBy(() -> store.renew(List.of(createClaim())))
              .isInstanceOf(DataAccessException.class);
          assertThat(getConnectionCount(admin)).isGreaterThanOrEqualTo(initialCount + 2);
        });

    proxy.resumeTraffic();
    awaitAvailability(store);
  }

  @Test
  void startupCheckAllowsHandshakeLongerThanStoreTimeout() {
    FaultProxy proxy = fixture.startProxy();
    RedisStore store = fixture.createStore(ClientKind.LETTUCE, proxy, SHORT_TIMEOUT);
    awaitAvailability(store);
    proxy.bufferTraffic();

    CompletableFuture<Void> check =
        CompletableFuture.runAsync(() -> store.requireNoEviction(LONG_TIMEOUT));
    await().during(RedisConnector.MIN_SOCKET_TIMEOUT.plusSeconds(1)).until(() -> !check.isDone());
    proxy.resumeTraffic();

    assertThat(check).succeedsWithin(LONG_TIMEOUT);
  }

  private static long getConnectionCount(Jedis admin) {
    return RedisFixture.getInfoValue(admin, "total_connections_received");
  }

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS"})
  void readOnlyErrorCausesReconnect(ClientKind client) {
    Server server = fixture.startServer(ServerKind.REDIS);
    Server primary = fixture.startServer(ServerKind.REDIS);
    RedisStore store = fixture.createStore(client, server);
    claimAndComplete(store);
    Jedis admin = fixture.getAdmin(server);
    admin.replicaof(primary.host(), primary.port());
    long before = getConnectionCount(admin);

    assertThatThrownBy(() -> store.claim(List.of(createClaim()))).hasMessageContaining("READONLY");

    assertThat(getConnectionCount(admin)).isGreaterThan(before);
  }

  @Test
  void interruptedCallerGetsResultAndKeepsInterruptFlag() {
    RedisStore store = fixture.createStore(ClientKind.LETTUCE, Server.getShared(ServerKind.REDIS));

    Thread.currentThread().interrupt();
    claimAndComplete(store);

    assertThat(Thread.interrupted()).isTrue();
  }

  private static void assertTimesOut(Runnable call) {
    long start = System.nanoTime();
    assertThatThrownBy(call::run)
        .isInstanceOf(QueryTimeoutException.class)
        .hasMessage("Redis did not reply within 300 ms");
    assertThat(Duration.ofNanos(System.nanoTime() - start))
        .isBetween(SHORT_TIMEOUT, Duration.ofSeconds(5));
  }

  private static void awaitAvailability(RedisStore store) {
    await()
        .atMost(LONG_TIMEOUT)
        .ignoreExceptions()
        .untilAsserted(() ->
            assertThat(store.renew(List.of(claimAndComplete(store)))).containsExactly(Ack.LOST));
  }
}
