package dev.idempotency.scenarios;

import static dev.idempotency.scenarios.BlockingCallable.FAIL_IF_CALLED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.awaitility.Awaitility.await;

import dev.idempotency.Operator;
import dev.idempotency.RequestMismatchException;
import dev.idempotency.engine.Engine;
import dev.idempotency.scenarios.Payments.Event;
import dev.idempotency.spi.RecordId;
import dev.idempotency.test.servers.FaultProxy;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.springframework.data.redis.core.StringRedisTemplate;

/** Tests the Redis cache and the local cache in front of the store. */
class LayersTest {

  private final String key = TestApplication.createKey();

  @Test
  void replaysFromRedisWithoutDatabase() {
    String receipt =
        StoreEnvironment.LAYERED.getApp().getPayments().charge(key, 1, TestApplication::createKey);
    waitUntilCached(key);

    try (FaultProxy database = FaultProxy.start(StoreEnvironment.LAYERED.getServer());
        TestApplication app = StoreEnvironment.LAYERED.builder(database).start()) {
      app.getPayments().charge("warm-up" + key, 1, TestApplication::createKey);
      database.refuseConnections();
      database.closeConnections();

      await()
          .ignoreExceptions()
          .until(() -> app.getPayments().charge(key, 1, FAIL_IF_CALLED).equals(receipt));
      assertThatExceptionOfType(RequestMismatchException.class)
          .isThrownBy(() -> app.getPayments().charge(key, 2, FAIL_IF_CALLED));
    }
  }

  @Test
  void doesNotCacheRolledBackOutcome() {
    TestApplication app = StoreEnvironment.LAYERED.getApp();

    app.executeInTransaction(status -> {
      status.setRollbackOnly();
      return app.getPayments().charge(key, 1, () -> "rolled back");
    });
    app.getPayments().charge("later" + key, 1, TestApplication::createKey);
    waitUntilCached("later" + key);

    assertThat(app.getPayments().charge(key, 1, () -> "committed")).isEqualTo("committed");
  }

  @Test
  void redisFlushCausesNoSecondExecution() {
    List<Event> events = IntStream.range(0, 100).mapToObj(i -> new Event(key + i, 1)).toList();
    List<Event> handled = new ArrayList<>();
    try (Server redis = Server.start(ServerKind.REDIS, "--maxmemory-policy", "allkeys-lru")) {
      TestApplication.Builder builder =
          StoreEnvironment.LAYERED.builder().with("spring.data.redis.port=" + redis.port());
      try (TestApplication app = builder.start()) {
        app.getPayments().countEvents(events, handled::addAll);
        StringRedisTemplate redisTemplate = app.getBean(StringRedisTemplate.class);
        await()
            .until(() -> {
              app.getPayments().countEvents(events, handled::addAll);
              return redisTemplate.keys("*").size() == 100;
            });
        redisTemplate.delete(redisTemplate.keys("*"));
      }
      try (TestApplication restarted = builder.start()) {
        restarted.getPayments().countEvents(events, handled::addAll);
      }
    }

    assertThat(handled).isEqualTo(events);
  }

  @Test
  void bypassesRedisDuringOutageAndResumesCaching() {
    try (FaultProxy redis = FaultProxy.start(Server.getShared(ServerKind.REDIS))) {
      redis.refuseConnections();
      try (TestApplication app =
          StoreEnvironment.LAYERED
              .builder()
              .with("spring.data.redis.port=" + redis.port())
              .start()) {
        String receipt = app.getPayments().charge(key, 1, app.insertEffect(key));
        assertThat(app.getPayments().charge(key, 1, FAIL_IF_CALLED)).isEqualTo(receipt);

        redis.acceptConnections();
        await()
            .atMost(Duration.ofSeconds(30))
            .until(() ->
                app.getPayments().charge(key, 1, FAIL_IF_CALLED).equals(receipt) && isCached(key));

        redis.bufferTraffic();
        assertThat(app.getPayments().charge(key, 1, FAIL_IF_CALLED)).isEqualTo(receipt);
        redis.resumeTraffic();
      }
    }
  }

  @Test
  void localCacheReplaysWithoutStoreUntilItsTtl() {
    String operation = Payments.class.getName() + ".chargeWithoutTransaction";
    try (FaultProxy redis = FaultProxy.start(StoreEnvironment.REDIS.getServer());
        TestApplication app =
            StoreEnvironment.REDIS
                .builder(redis)
                .with("idempotency.local-cache.enabled=true", "idempotency.local-cache.ttl=2s")
                .start()) {
      app.getPayments().chargeWithoutTransaction(key, 1, () -> "first");
      await()
          .until(() -> {
            redis.resetRoundTripCount();
            return app.getPayments()
                    .chargeWithoutTransaction(key, 1, FAIL_IF_CALLED)
                    .equals("first")
                && redis.getRoundTripCount() == 0;
          });

      StoreEnvironment.REDIS.getSecondApp().getBean(Operator.class).forget(operation, "", key);

      await()
          .until(() ->
              app.getPayments().chargeWithoutTransaction(key, 1, () -> "second").equals("second"));
    }
  }

  private static void waitUntilCached(String key) {
    await()
        .until(() -> {
          StoreEnvironment.LAYERED.getApp().getPayments().charge(key, 1, FAIL_IF_CALLED);
          return isCached(key);
        });
  }

  private static boolean isCached(String key) {
    String operation = Payments.class.getName() + ".charge";
    var caches =
        StoreEnvironment.LAYERED
            .getApp()
            .getBean(Engine.class)
            .getRegistry()
            .getStoreClient(operation)
            .getCaches();
    return !caches.find(List.of(new RecordId(operation, "", key))).isEmpty();
  }
}
