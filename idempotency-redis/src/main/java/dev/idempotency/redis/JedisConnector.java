package dev.idempotency.redis;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.Collection;
import java.util.HashSet;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.commons.pool2.impl.GenericObjectPoolConfig;
import org.jspecify.annotations.Nullable;
import org.springframework.data.redis.connection.RedisClusterConfiguration;
import org.springframework.data.redis.connection.RedisNode;
import org.springframework.data.redis.connection.RedisPassword;
import org.springframework.data.redis.connection.RedisSentinelConfiguration;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;
import org.springframework.data.redis.connection.jedis.JedisClientConfiguration;
import org.springframework.data.redis.connection.jedis.JedisConnectionFactory;
import org.springframework.util.StringUtils;
import redis.clients.jedis.Connection;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.JedisClientConfig;
import redis.clients.jedis.providers.ClusterConnectionProvider;
import redis.clients.jedis.providers.ConnectionProvider;
import redis.clients.jedis.providers.PooledConnectionProvider;
import redis.clients.jedis.providers.SentineledConnectionProvider;

/**
 * Opens Jedis pools with the address, credentials and TLS settings of the application's factory.
 */
final class JedisConnector implements RedisConnector {

  private static final int MAX_CONNECTIONS_PER_NODE = 64;

  private final JedisConnectionFactory factory;
  private final Duration socketTimeout;
  private final ReplicationPolicy replication;

  /** Supplies further seeds, because the configured ones may have left the cluster. */
  private volatile @Nullable ClusterConnectionProvider latestCluster;

  JedisConnector(
      JedisConnectionFactory factory, Duration socketTimeout, ReplicationPolicy replication) {
    this.factory = factory;
    this.socketTimeout = socketTimeout;
    this.replication = replication;
  }

  @Override
  public RedisTransport connect(Duration handshakeTimeout) {
    return new JedisTransport(createProvider(), replication);
  }

  private ConnectionProvider createProvider() {
    RedisClusterConfiguration cluster = factory.getClusterConfiguration();
    if (cluster != null) {
      return createClusterProvider(cluster);
    }
    RedisSentinelConfiguration sentinel = factory.getSentinelConfiguration();
    if (sentinel != null) {
      return new SentineledConnectionProvider(
          requireNonNull(sentinel.getMaster()).getName(),
          createClientConfig(
              sentinel.getDatabase(), sentinel.getUsername(), sentinel.getPassword()),
          createPoolConfig(),
          toAddresses(sentinel.getSentinels()),
          createClientConfig(0, sentinel.getSentinelUsername(), sentinel.getSentinelPassword()));
    }
    RedisStandaloneConfiguration server = requireNonNull(factory.getStandaloneConfiguration());
    return new PooledConnectionProvider(
        new HostAndPort(server.getHostName(), server.getPort()),
        createClientConfig(server.getDatabase(), server.getUsername(), server.getPassword()),
        createPoolConfig());
  }

  private ConnectionProvider createClusterProvider(RedisClusterConfiguration cluster) {
    Set<HostAndPort> seeds = toAddresses(cluster.getClusterNodes());
    ClusterConnectionProvider previous = latestCluster;
    if (previous != null) {
      previous.getNodes().keySet().forEach(address -> seeds.add(HostAndPort.from(address)));
    }
    ClusterConnectionProvider provider =
        new ClusterConnectionProvider(
            seeds,
            createClientConfig(0, cluster.getUsername(), cluster.getPassword()),
            createPoolConfig());
    latestCluster = provider;
    return provider;
  }

  @SuppressWarnings({"deprecation", "removal"}) // Boot 3.5 has only these methods.
  private JedisClientConfig createClientConfig(
      int database, @Nullable String username, RedisPassword password) {
    JedisClientConfiguration settings = factory.getClientConfiguration();
    DefaultJedisClientConfig.Builder builder =
        DefaultJedisClientConfig.builder()
            .database(database)
            .connectionTimeoutMillis(Math.toIntExact(settings.getConnectTimeout().toMillis()));
    if (StringUtils.hasLength(username)) {
      builder.user(username);
    }
    password.toOptional().map(String::new).ifPresent(builder::password);
    settings.getClientName().ifPresent(builder::clientName);
    if (settings.isUseSsl()) {
      builder.ssl(true);
      settings.getSslSocketFactory().ifPresent(builder::sslSocketFactory);
      settings.getSslParameters().ifPresent(builder::sslParameters);
      settings.getHostnameVerifier().ifPresent(builder::hostnameVerifier);
    }
    settings.getCustomizer().ifPresent(customizer -> customizer.customize(builder));
    return builder
        .socketTimeoutMillis(Math.clamp(socketTimeout.toMillis(), 1, Integer.MAX_VALUE))
        .build();
  }

  private GenericObjectPoolConfig<Connection> createPoolConfig() {
    GenericObjectPoolConfig<Connection> pool = new GenericObjectPoolConfig<>();
    pool.setMaxTotal(MAX_CONNECTIONS_PER_NODE);
    pool.setMaxIdle(MAX_CONNECTIONS_PER_NODE);
    pool.setMaxWait(socketTimeout);
    pool.setJmxEnabled(false);
    // Closes idle connections before a firewall drops their state.
    pool.setMinEvictableIdleDuration(Duration.ofMinutes(1));
    pool.setTimeBetweenEvictionRuns(Duration.ofSeconds(30));
    pool.setNumTestsPerEvictionRun(-1);
    return pool;
  }

  private static Set<HostAndPort> toAddresses(Collection<RedisNode> nodes) {
    return nodes.stream()
        .map(node -> new HostAndPort(node.getHost(), requireNonNull(node.getPort())))
        .collect(Collectors.toCollection(HashSet::new));
  }
}
