package dev.idempotency.redis;

import static dev.idempotency.redis.RedisFixture.KEY_PREFIX;
import static dev.idempotency.redis.RedisFixture.LONG_TIMEOUT;
import static dev.idempotency.redis.RedisFixture.awaitReplicas;
import static dev.idempotency.redis.RedisFixture.claimAndComplete;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.idempotency.spi.StoreConfigurationException;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.data.redis.connection.RedisConnection;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;
import org.springframework.data.redis.connection.jedis.JedisConnectionFactory;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import redis.clients.jedis.Jedis;

/** Durability, the application marker and the detection of a routing connection factory. */
class StartupChecksTest {

  private static final String MARKER_KEY = "idempotency:%application";

  @RegisterExtension final RedisFixture fixture = new RedisFixture();

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS", "REDISSON"})
  void durabilityRequiresSynchronousAppendOnlyFileAndIsCached(ClientKind client) {
    Server server = fixture.startServer(ServerKind.REDIS);
    RedisStore store = fixture.createStore(client, server);

    assertThatExceptionOfType(StoreConfigurationException.class)
        .isThrownBy(store::requireDurability)
        .withMessageContainingAll("appendonly", "idempotency.redis.allow-data-loss=true");

    Jedis admin = fixture.getAdmin(server);
    admin.configSet("appendonly", "yes");
    for (String policy : List.of("everysec", "no")) {
      admin.configSet("appendfsync", policy);
      assertThatExceptionOfType(StoreConfigurationException.class)
          .isThrownBy(store::requireDurability)
          .withMessageContainingAll("has appendfsync " + policy, "allow-data-loss=true");
    }

    admin.configSet("appendfsync", "always");
    assertThatCode(store::requireDurability).doesNotThrowAnyException();
    server.kill();
    assertThatCode(store::requireDurability).doesNotThrowAnyException();
  }

  @ParameterizedTest
  @CsvSource({
    "LETTUCE, -info, INFO",
    "LETTUCE, -config, config|get",
    "REDISSON, -config, config|get"
  })
  void durabilityCheckFailsWithoutPermissionUnlessDataLossIsAllowed(
      ClientKind client, String rule, String command) {
    Server server =
        fixture.startServer(ServerKind.REDIS, "--appendonly", "yes", "--appendfsync", "always");
    fixture.getAdmin(server).aclSetUser("default", rule);
    RedisStore store = fixture.createStore(client, server);

    assertThatExceptionOfType(StoreConfigurationException.class)
        .isThrownBy(store::requireDurability)
        .withMessageContainingAll(command, "idempotency.redis.allow-data-loss=true");

    store.allowDataLoss();
    assertThatCode(store::requireDurability).doesNotThrowAnyException();
  }

  @Test
  void durabilityRequiresMinReplicasIfPrimaryHasReplica() {
    Server primary =
        fixture.startPrimary(ServerKind.REDIS, "--appendonly", "yes", "--appendfsync", "always");
    fixture.startReplica(primary);
    awaitReplicas(fixture.getAdmin(primary), 1);
    RedisConnectionFactory factory =
        fixture.destroyAfterTest(ClientKind.LETTUCE.createFactory(primary.host(), primary.port()));

    assertThatExceptionOfType(StoreConfigurationException.class)
        .isThrownBy(fixture.createStore(factory, LONG_TIMEOUT)::requireDurability)
        .withMessageContainingAll(
            "idempotency.redis.min-replicas", "idempotency.redis.allow-data-loss=true");
    assertThatCode(fixture.createStore(factory, LONG_TIMEOUT, 1)::requireDurability)
        .doesNotThrowAnyException();
  }

  @Test
  void durabilityCheckCoversEveryClusterPrimary() {
    ClusterFixture cluster = ClusterFixture.getShared();
    RedisStore store = fixture.createClusterStore(ClientKind.LETTUCE, LONG_TIMEOUT);
    List<Server> durableNodes = cluster.primaries.subList(0, 2);
    durableNodes.forEach(node ->
        cluster.getAdmin(node).configSet(Map.of("appendonly", "yes", "appendfsync", "always")));
    try {
      assertThatExceptionOfType(StoreConfigurationException.class)
          .isThrownBy(store::requireDurability)
          .withMessageContaining(":" + cluster.primaries.getLast().port());
    } finally {
      durableNodes.forEach(node -> cluster.getAdmin(node).configSet("appendonly", "no"));
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"LETTUCE", "JEDIS", "REDISSON"})
  void firstRegisteredApplicationOwnsThePrefix(ClientKind client) {
    Server server = fixture.startServer(ServerKind.REDIS);
    RedisStore store = fixture.createStore(client, server);
    Jedis admin = fixture.getAdmin(server);
    assertThat(store.findApplication()).isEmpty();

    assertThat(store.registerApplication("订单")).isEqualTo("订单");
    assertThat(admin.pttl(MARKER_KEY)).isEqualTo(-1);

    admin.configSet("maxmemory", "1");
    assertThat(store.registerApplication("billing")).isEqualTo("订单");
    assertThat(store.findApplication()).contains("订单");

    admin.configSet("maxmemory", "0");
    admin.del(MARKER_KEY);
    assertThat(store.registerApplication("billing")).isEqualTo("billing");
  }

  @Test
  void factoryThatMayRouteByThreadIsRejected() {
    RedisConnectionFactory lettuceSubclass =
        new LettuceConnectionFactory() {
          @Override
          public RedisConnection getConnection() {
            throw new UnsupportedOperationException();
          }
        };
    RedisConnectionFactory jedisSubclass =
        new JedisConnectionFactory() {
          @Override
          public int getDatabase() {
            return (int) (Thread.currentThread().threadId() % 2);
          }
        };
    RedisConnectionFactory proxy =
        (RedisConnectionFactory) new ProxyFactory(new LettuceConnectionFactory()).getProxy();

    for (RedisConnectionFactory factory : List.of(lettuceSubclass, jedisSubclass, proxy)) {
      assertThatExceptionOfType(StoreConfigurationException.class)
          .isThrownBy(() -> new RedisStore(factory, KEY_PREFIX, LONG_TIMEOUT))
          .withMessageContainingAll(
              factory.getClass().getName(), "scope", "idempotency.redis.routing=false");
    }
  }

  @Test
  void subclassThatOverridesOnlyLifecycleMethodsIsAccepted() {
    Server server = Server.getShared(ServerKind.REDIS);
    RedisConnectionFactory factory =
        new LettuceConnectionFactory(
            new RedisStandaloneConfiguration(server.host(), server.port())) {
          @Override
          public void afterPropertiesSet() {
            setValidateConnection(true);
            super.afterPropertiesSet();
          }
        };

    claimAndComplete(
        fixture.createStore(
            fixture.destroyAfterTest(ClientKind.startFactory(factory)), LONG_TIMEOUT));
  }

  @Test
  void factoryDeclaredNonRoutingIsAccepted() {
    Server server = Server.getShared(ServerKind.REDIS);
    RedisConnectionFactory target =
        fixture.destroyAfterTest(ClientKind.JEDIS.createFactory(server.host(), server.port()));
    RedisConnectionFactory proxy = (RedisConnectionFactory) new ProxyFactory(target).getProxy();

    claimAndComplete(
        fixture.closeAfterTest(new RedisStore(proxy, KEY_PREFIX, LONG_TIMEOUT, 0, true)));
  }
}
