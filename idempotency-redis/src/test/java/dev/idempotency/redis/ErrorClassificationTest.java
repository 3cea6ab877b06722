package dev.idempotency.redis;

import static dev.idempotency.redis.RedisFixture.LONG_TIMEOUT;
import static dev.idempotency.redis.RedisFixture.RESULT;
import static dev.idempotency.redis.RedisFixture.claimAndComplete;
import static dev.idempotency.redis.RedisFixture.createClaim;
import static dev.idempotency.redis.RedisFixture.getKey;
import static dev.idempotency.redis.RedisFixture.waitUntil;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.idempotency.spi.Claim;
import dev.idempotency.spi.PermanentStoreException;
import dev.idempotency.test.servers.FaultProxy;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.dao.DataAccessException;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.exceptions.JedisDataException;

/** Which failures are permanent. {@link RedisFaultTest} covers the transient ones. */
class ErrorClassificationTest {

  @RegisterExtension final RedisFixture fixture = new RedisFixture();

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS", "REDISSON"})
  void deniedKeyPatternIsPermanent(ClientKind client) {
    Server server = fixture.startServer(ServerKind.REDIS);
    RedisStore store = fixture.createStore(client, server);
    Claim completed = claimAndComplete(store);
    fixture.getAdmin(server).aclSetUser("default", "resetkeys", "~other:*");

    assertThatExceptionOfType(PermanentStoreException.class)
        .isThrownBy(() -> store.claim(List.of(createClaim())))
        .withMessageContainingAll("NOPERM", "ACL");
    assertThatExceptionOfType(PermanentStoreException.class)
        .isThrownBy(() -> store.find(List.of(completed.id())));
  }

  @ParameterizedTest
  @CsvSource({
    "NOPERM, true",
    "WRONGPASS, true",
    "WRONGTYPE, true",
    "CROSSSLOT, true",
    "LOADING, false",
    "READONLY, false",
    "OOM, false",
    "CLUSTERDOWN, false",
    "BUSY, false"
  })
  void errorCodeDeterminesWhetherFailureIsPermanent(String code, boolean permanent) {
    RuntimeException failure =
        new RuntimeException("wrapper", new JedisDataException(code + " text"));

    assertThat(RedisErrors.translate(failure))
        .isInstanceOf(permanent ? PermanentStoreException.class : DataAccessException.class);
  }

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS", "REDISSON"})
  void writeErrorsInOneListAreClassifiedPerItem(ClientKind client) {
    Server server = fixture.startServer(ServerKind.REDIS);
    RedisStore store = fixture.createStore(client, server);
    Jedis admin = fixture.getAdmin(server);
    Claim corrupt = createClaim();
    Claim wrongType = createClaim();
    admin.set(getKey(corrupt), RESULT);
    admin.rpush(getKey(wrongType), RESULT);

    assertThat(store.claim(List.of(wrongType, createClaim(), corrupt)))
        .extracting(result -> result.getClass().getSimpleName())
        .containsExactly("Rejected", "Won", "Rejected");
    admin.configSet("maxmemory", "1");
    assertThat(store.claim(List.of(corrupt, createClaim())))
        .extracting(result -> result.getClass().getSimpleName())
        .containsExactly("Rejected", "Refused");
  }

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS", "REDISSON"})
  void interruptDuringRequestDoesNotFailIt(ClientKind client) throws Exception {
    FaultProxy proxy = fixture.startProxy();
    RedisStore store = fixture.createStore(client, proxy, LONG_TIMEOUT);
    claimAndComplete(store);
    proxy.bufferTraffic();
    FutureTask<Boolean> call =
        new FutureTask<>(() -> {
          claimAndComplete(store);
          return Thread.interrupted();
        });
    Thread caller = Thread.ofVirtual().start(call);
    waitUntil(() -> assertThat(caller.getState()).isEqualTo(Thread.State.TIMED_WAITING));

    caller.interrupt();
    proxy.resumeTraffic();

    assertThat(call.get(LONG_TIMEOUT.toSeconds(), TimeUnit.SECONDS)).as("interrupt flag").isTrue();
  }

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS", "REDISSON"})
  void interruptedThreadGetsResultsAndKeepsItsFlag(ClientKind client) {
    Server server = fixture.startServer(ServerKind.REDIS);
    RedisStore store =
        fixture.createStore(
            fixture.destroyAfterTest(client.createFactory(server.host(), server.port())),
            LONG_TIMEOUT);

    Thread.currentThread().interrupt();
    try {
      store.requireNoEviction();
      Claim claim = claimAndComplete(store);
      assertThat(store.list(claim.id().operation(), false, 10)).containsExactly(claim.id());
      store.close();
      assertThat(Thread.currentThread().isInterrupted()).isTrue();
    } finally {
      var _ = Thread.interrupted();
    }
  }
}
