package dev.idempotency.redis;

import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.jedis.JedisConnectionFactory;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/** Opens transports with the settings of the application's connection factory. */
interface RedisConnector {

  /** Lower bound of the time without a reply after which a connector's sockets are closed. */
  Duration MIN_SOCKET_TIMEOUT = Duration.ofSeconds(2);

  static RedisConnector create(
      RedisConnectionFactory factory, Duration timeout, ReplicationPolicy replication) {
    Duration socketTimeout = getSocketTimeout(timeout);
    if (factory instanceof LettuceConnectionFactory lettuce) {
      return new LettuceConnector(lettuce, socketTimeout, replication);
    }
    if (factory instanceof JedisConnectionFactory jedis) {
      return new JedisConnector(jedis, socketTimeout, replication);
    }
    replication.requireDisabled(factory);
    return _ -> new FactoryTransport(factory);
  }

  static Duration getSocketTimeout(Duration callTimeout) {
    return Collections.max(List.of(callTimeout, MIN_SOCKET_TIMEOUT));
  }

  /**
   * Opens a transport with its own connections. Blocks.
   *
   * @param handshakeTimeout limits each handshake on sockets that have no timeout of their own
   */
  RedisTransport connect(Duration handshakeTimeout);

  /** Releases the resources that the transports share. */
  default CompletableFuture<Void> close() {
    return CompletableFuture.completedFuture(null);
  }
}
