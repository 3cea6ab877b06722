package dev.idempotency.redis;

import dev.idempotency.test.servers.Server;
import java.time.Duration;
import java.util.List;
import org.apache.commons.pool2.impl.GenericObjectPoolConfig;
import org.redisson.config.Config;
import org.redisson.config.ConstantDelay;
import org.redisson.spring.data.connection.RedissonConnectionFactory;
import org.springframework.beans.factory.InitializingBean;
import org.springframework.data.redis.connection.RedisClusterConfiguration;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;
import org.springframework.data.redis.connection.RedisStaticMasterReplicaConfiguration;
import org.springframework.data.redis.connection.jedis.JedisClientConfiguration;
import org.springframework.data.redis.connection.jedis.JedisConnectionFactory;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.connection.lettuce.LettucePoolingClientConfiguration;

/** The supported connection factories. The pooled ones hold one connection. */
enum ClientKind {
  LETTUCE,
  POOLED_LETTUCE,
  STATIC_REPLICAS_LETTUCE,
  JEDIS,
  REDISSON;

  RedisConnectionFactory createFactory(String host, int port) {
    RedisStandaloneConfiguration server = new RedisStandaloneConfiguration(host, port);
    return startFactory(
        switch (this) {
          case LETTUCE -> new LettuceConnectionFactory(server);
          case POOLED_LETTUCE -> {
            LettuceConnectionFactory factory =
                new LettuceConnectionFactory(
                    server,
                    LettucePoolingClientConfiguration.builder()
                        .poolConfig(createSingleConnectionPool())
                        .build());
            factory.setShareNativeConnection(false);
            yield factory;
          }
          case STATIC_REPLICAS_LETTUCE ->
              new LettuceConnectionFactory(new RedisStaticMasterReplicaConfiguration(host, port));
          case JEDIS ->
              new JedisConnectionFactory(
                  server,
                  JedisClientConfiguration.builder()
                      .usePooling()
                      .poolConfig(createSingleConnectionPool())
                      .and()
                      .readTimeout(Duration.ofMinutes(1))
                      .build());
          case REDISSON -> {
            Config config = createRedissonConfig();
            config
                .useSingleServer()
                .setAddress("redis://" + host + ":" + port)
                .setTimeout(1_000)
                .setRetryDelay(new ConstantDelay(Duration.ofMillis(100)))
                .setConnectionMinimumIdleSize(1);
            yield new RedissonConnectionFactory(config);
          }
        });
  }

  RedisConnectionFactory createClusterFactory(Server node) {
    String address = node.host() + ":" + node.port();
    return startFactory(
        switch (this) {
          case LETTUCE ->
              new LettuceConnectionFactory(new RedisClusterConfiguration(List.of(address)));
          case JEDIS -> new JedisConnectionFactory(new RedisClusterConfiguration(List.of(address)));
          case REDISSON -> {
            Config config = createRedissonConfig();
            config
                .useClusterServers()
                .addNodeAddress("redis://" + address)
                .setMasterConnectionMinimumIdleSize(1)
                .setSlaveConnectionMinimumIdleSize(1);
            yield new RedissonConnectionFactory(config);
          }
          default -> throw new IllegalArgumentException(this + " has no cluster configuration");
        });
  }

  private static Config createRedissonConfig() {
    return new Config().setLazyInitialization(true).setNettyThreads(2).setThreads(2);
  }

  private static <T> GenericObjectPoolConfig<T> createSingleConnectionPool() {
    GenericObjectPoolConfig<T> pool = new GenericObjectPoolConfig<>();
    pool.setMaxTotal(1);
    return pool;
  }

  static RedisConnectionFactory startFactory(RedisConnectionFactory factory) {
    try {
      ((InitializingBean) factory).afterPropertiesSet();
      return factory;
    } catch (Exception e) {
      throw new IllegalStateException(e);
    }
  }
}
