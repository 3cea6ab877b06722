package dev.idempotency.redis;

import static java.util.Objects.requireNonNullElseGet;

import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.ClientOptions;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisURI;
import io.lettuce.core.TimeoutOptions;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.cluster.ClusterClientOptions;
import io.lettuce.core.cluster.ClusterTopologyRefreshOptions;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.event.DefaultEventPublisherOptions;
import io.lettuce.core.protocol.CommandEncoder;
import io.lettuce.core.resource.ClientResources;
import io.lettuce.core.resource.Delay;
import io.lettuce.core.resource.NettyCustomizer;
import io.netty.bootstrap.Bootstrap;
import io.netty.channel.Channel;
import io.netty.handler.flush.FlushConsolidationHandler;
import java.lang.reflect.Field;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.springframework.data.redis.connection.convert.Converters;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.util.ReflectionUtils;

/**
 * Opens connections from a dedicated Lettuce client. It has the addresses, credentials and options
 * of the application's client, and adds flush consolidation and topology refresh.
 */
final class LettuceConnector implements RedisConnector {

  private static final int MAX_CONSOLIDATED_FLUSHES = 256;
  private static final Duration MAX_RECONNECT_DELAY = Duration.ofMillis(500);
  private static final Duration MIN_REFRESH_INTERVAL = Duration.ofSeconds(1);

  private final LettuceConnectionFactory factory;
  private final Duration socketTimeout;
  private final ReplicationPolicy replication;

  /** Captured early, because a stopped factory no longer exposes its client. */
  private final @Nullable AbstractRedisClient applicationClient;

  private @Nullable AbstractRedisClient client;
  private boolean closed;

  LettuceConnector(
      LettuceConnectionFactory factory, Duration socketTimeout, ReplicationPolicy replication) {
    this.factory = factory;
    this.socketTimeout = socketTimeout;
    this.replication = replication;
    this.applicationClient = factory.isRunning() ? factory.getRequiredNativeClient() : null;
  }

  @Override
  public RedisTransport connect(Duration handshakeTimeout) {
    AbstractRedisClient current = getClient();
    if (current instanceof RedisClusterClient cluster) {
      return new LettuceClusterTransport(cluster, replication);
    }
    if (!(current instanceof RedisClient standalone)) {
      replication.requireDisabled(factory);
      return new FactoryTransport(factory);
    }
    RedisURI uri = copyWithMaxTimeout(getUris(standalone).getFirst(), handshakeTimeout);
    if (uri.getSentinels().isEmpty()) {
      return new LettuceStandaloneTransport(connectToPrimary(standalone, uri), replication);
    }
    SentinelFailoverMonitor monitor = new SentinelFailoverMonitor(standalone, uri);
    RedisTransport transport =
        new LettuceStandaloneTransport(
            standalone.connect(ByteArrayCodec.INSTANCE, uri), replication);
    monitor.closeOnFailover(transport);
    return transport;
  }

  /** Lettuce limits a handshake and a Sentinel query by the URI's timeout, 60 s by default. */
  static RedisURI copyWithMaxTimeout(RedisURI uri, Duration maxTimeout) {
    RedisURI.Builder copy = RedisURI.builder(uri);
    if (!uri.getTimeout().isPositive() || uri.getTimeout().compareTo(maxTimeout) > 0) {
      copy.withTimeout(maxTimeout);
    }
    if (!uri.getSentinels().isEmpty()) {
      copy.withSentinelMasterId(uri.getSentinelMasterId());
      // build() sets the timeout of each Sentinel URI, and the application shares the originals.
      uri.getSentinels().forEach(sentinel -> copy.withSentinel(RedisURI.builder(sentinel).build()));
    }
    RedisURI result = copy.build();
    // build() also replaces the TLS settings of each Sentinel with those of the primary.
    for (int index = 0; index < uri.getSentinels().size(); index++) {
      result.getSentinels().get(index).applySsl(uri.getSentinels().get(index));
    }
    return result;
  }

  /** With {@code ReadFrom}, Lettuce accepts a replica's address and discovers its primary. */
  private StatefulRedisConnection<byte[], byte[]> connectToPrimary(
      RedisClient standalone, RedisURI uri) {
    if (factory.getClientConfiguration().getReadFrom().isPresent()) {
      Properties info;
      try (StatefulRedisConnection<String, String> seed = standalone.connect(uri)) {
        info = Converters.toProperties(seed.sync().info("replication"));
      }
      String primaryHost = info.getProperty("master_host");
      if (primaryHost != null) {
        int primaryPort = Integer.parseInt(info.getProperty("master_port"));
        return standalone.connect(
            ByteArrayCodec.INSTANCE,
            RedisURI.builder(uri).withHost(primaryHost).withPort(primaryPort).build());
      }
    }
    return standalone.connect(ByteArrayCodec.INSTANCE, uri);
  }

  /** Returns null if only the factory knows the addresses, as with a static list of replicas. */
  private synchronized @Nullable AbstractRedisClient getClient() {
    if (closed) {
      throw RedisErrors.createClosedException();
    }
    if (client == null) {
      client =
          createClient(requireNonNullElseGet(applicationClient, factory::getRequiredNativeClient));
    }
    return client;
  }

  private @Nullable AbstractRedisClient createClient(AbstractRedisClient source) {
    List<RedisURI> uris = getUris(source);
    if (uris.isEmpty()) {
      return null;
    }
    ClientResources resources = createResources(source);
    // The store's deadline replaces Lettuce's timer per command.
    TimeoutOptions noCommandTimeout = TimeoutOptions.builder().timeoutCommands(false).build();
    if (source.getOptions() instanceof ClusterClientOptions options
        && source instanceof RedisClusterClient) {
      RedisClusterClient cluster = RedisClusterClient.create(resources, uris);
      cluster.setOptions(
          options
              .mutate()
              .autoReconnect(true)
              .disconnectedBehavior(ClientOptions.DisconnectedBehavior.ACCEPT_COMMANDS)
              .timeoutOptions(noCommandTimeout)
              .validateClusterNodeMembership(false)
              .topologyRefreshOptions(createRefreshOptions(options.getTopologyRefreshOptions()))
              .build());
      return cluster;
    }
    RedisClient standalone = RedisClient.create(resources, uris.getFirst());
    standalone.setOptions(
        source
            .getOptions()
            .mutate()
            .autoReconnect(false)
            .disconnectedBehavior(ClientOptions.DisconnectedBehavior.REJECT_COMMANDS)
            .timeoutOptions(noCommandTimeout)
            .build());
    return standalone;
  }

  /**
   * Reads a private field, because neither Lettuce nor Spring Data exposes the complete URIs, with
   * their user name and credentials provider. Returns none if the client has no address.
   */
  private static List<RedisURI> getUris(AbstractRedisClient source) {
    Field field =
        ReflectionUtils.findField(
            source.getClass(), source instanceof RedisClusterClient ? "initialUris" : "redisURI");
    if (field == null || !field.trySetAccessible()) {
      return List.of();
    }
    return switch (ReflectionUtils.getField(field, source)) {
      case Collection<?> uris -> uris.stream().map(RedisURI.class::cast).toList();
      case RedisURI uri
          when uri.getHost() != null || uri.getSocket() != null || !uri.getSentinels().isEmpty() ->
          List.of(uri);
      case null, default -> List.of();
    };
  }

  @SuppressWarnings("deprecation") // Lettuce 7 enables the triggers by default; Lettuce 6 does not.
  private static ClusterTopologyRefreshOptions createRefreshOptions(
      ClusterTopologyRefreshOptions source) {
    return ClusterTopologyRefreshOptions.builder()
        .enableAllAdaptiveRefreshTriggers()
        .adaptiveRefreshTriggersTimeout(MIN_REFRESH_INTERVAL)
        .dynamicRefreshSources(source.useDynamicRefreshSources())
        .build();
  }

  /** Has its own threads, because a factory may shut down those of its client when it stops. */
  private ClientResources createResources(AbstractRedisClient source) {
    ClientResources shared = source.getResources();
    boolean cluster = source instanceof RedisClusterClient;
    return ClientResources.builder()
        .addressResolverGroup(shared.addressResolverGroup())
        .socketAddressResolver(shared.socketAddressResolver())
        .tracing(shared.tracing())
        .commandLatencyRecorder(shared.commandLatencyRecorder())
        .commandLatencyPublisherOptions(DefaultEventPublisherOptions.disabled())
        .reconnectDelay(
            Delay.exponential(Duration.ZERO, MAX_RECONNECT_DELAY, 2, TimeUnit.MILLISECONDS))
        .nettyCustomizer(
            new NettyCustomizer() {
              @Override
              public void afterBootstrapInitialized(Bootstrap bootstrap) {
                shared.nettyCustomizer().afterBootstrapInitialized(bootstrap);
              }

              @Override
              public void afterChannelInitialized(Channel channel) {
                // Placed behind TLS, whose own records are not requests or replies.
                String next = channel.pipeline().context(CommandEncoder.class).name();
                channel
                    .pipeline()
                    .addBefore(
                        next, null, new FlushConsolidationHandler(MAX_CONSOLIDATED_FLUSHES, true));
                if (cluster) {
                  channel
                      .pipeline()
                      .addBefore(next, null, new ResponseTimeoutHandler(socketTimeout));
                }
                shared.nettyCustomizer().afterChannelInitialized(channel);
              }
            })
        .build();
  }

  @Override
  public synchronized CompletableFuture<Void> close() {
    closed = true;
    AbstractRedisClient current = client;
    client = null;
    if (current == null) {
      return CompletableFuture.completedFuture(null);
    }
    return current
        .shutdownAsync()
        .whenComplete((_, _) -> {
          var _ = current.getResources().shutdown();
        });
  }
}
