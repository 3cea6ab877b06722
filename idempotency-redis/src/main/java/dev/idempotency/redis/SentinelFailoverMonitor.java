package dev.idempotency.redis;

import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisURI;
import io.lettuce.core.sentinel.api.StatefulRedisSentinelConnection;
import java.net.SocketAddress;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;

/**
 * Polls Sentinel for the primary's address. After a planned failover the former primary accepts
 * writes for some seconds and then discards them, and a Lettuce connection would keep using it.
 */
final class SentinelFailoverMonitor {

  private static final Duration POLL_INTERVAL = Duration.ofMillis(100);
  private static final Duration SENTINEL_TIMEOUT = Duration.ofSeconds(2);

  private final RedisClient client;
  private final RedisURI uri;
  private final String primaryName;
  private final SocketAddress initialPrimary;

  /** Must be called before connecting to the primary, so that no failover goes undetected. */
  SentinelFailoverMonitor(RedisClient client, RedisURI uri) {
    this.client = client;
    this.uri = uri;
    this.primaryName = uri.getSentinelMasterId();
    try (StatefulRedisSentinelConnection<String, String> sentinel = client.connectSentinel(uri)) {
      this.initialPrimary = sentinel.sync().getMasterAddrByName(primaryName);
    }
  }

  void closeOnFailover(RedisTransport transport) {
    BlockingClientExecutor.execute(() -> {
      while (transport.isOpen()) {
        try {
          pollSentinel(transport);
        } catch (RuntimeException _) {
          // The primary works without Sentinel. The next attempt may reach another Sentinel.
          LockSupport.parkNanos(SENTINEL_TIMEOUT.toNanos());
        }
      }
    });
  }

  private void pollSentinel(RedisTransport transport) {
    StatefulRedisSentinelConnection<String, String> sentinel = client.connectSentinel(uri);
    try {
      sentinel.setTimeout(SENTINEL_TIMEOUT);
      while (transport.isOpen()) {
        SocketAddress primary = sentinel.sync().getMasterAddrByName(primaryName);
        if (primary != null && !primary.equals(initialPrimary)) {
          var _ = transport.close();
        }
        LockSupport.parkNanos(POLL_INTERVAL.toNanos());
      }
    } finally {
      var _ = LettuceNodeConnection.closeOnce(sentinel);
    }
  }
}
