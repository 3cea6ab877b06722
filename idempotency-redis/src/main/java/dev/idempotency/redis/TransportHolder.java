package dev.idempotency.redis;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** Opens a transport on first use, and again whenever the current one has closed. */
final class TransportHolder {

  private final RedisConnector connector;
  private final Duration handshakeTimeout;
  private volatile @Nullable CompletableFuture<RedisTransport> current;
  private boolean closed;

  TransportHolder(RedisConnector connector, Duration handshakeTimeout) {
    this.connector = connector;
    this.handshakeTimeout = handshakeTimeout;
  }

  /** Concurrent callers share one connection attempt, which continues if they time out. */
  RedisTransport getTransport(RedisDeadline deadline) {
    CompletableFuture<RedisTransport> transport = current;
    return deadline.await(transport != null && isUsable(transport) ? transport : reconnect());
  }

  private synchronized CompletableFuture<RedisTransport> reconnect() {
    if (closed) {
      throw RedisErrors.createClosedException();
    }
    CompletableFuture<RedisTransport> transport = current;
    if (transport == null || !isUsable(transport)) {
      if (transport != null) {
        var _ = transport.thenCompose(RedisTransport::close);
      }
      transport = BlockingClientExecutor.supplyAsync(() -> connector.connect(handshakeTimeout));
      current = transport;
    }
    return transport;
  }

  private static boolean isUsable(CompletableFuture<RedisTransport> transport) {
    return switch (transport.state()) {
      case RUNNING -> true;
      case SUCCESS -> transport.resultNow().isOpen();
      case FAILED, CANCELLED -> false;
    };
  }

  /** The result does not wait for a transport that is still connecting; that one closes later. */
  synchronized CompletableFuture<Void> close() {
    closed = true;
    CompletableFuture<RedisTransport> transport = current;
    current = null;
    if (transport != null) {
      boolean connected = transport.state() == Future.State.SUCCESS;
      CompletableFuture<Void> result = transport.thenCompose(RedisTransport::close);
      if (connected) {
        return result;
      }
    }
    return CompletableFuture.completedFuture(null);
  }
}
