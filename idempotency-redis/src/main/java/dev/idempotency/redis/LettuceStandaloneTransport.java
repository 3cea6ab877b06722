package dev.idempotency.redis;

import io.lettuce.core.api.StatefulRedisConnection;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * One socket to one primary. It is replaced after a failure instead of being reconnected, because
 * Lettuce backs off for up to 30 seconds and stays with a primary that was demoted.
 */
final class LettuceStandaloneTransport implements RedisTransport {

  private final StatefulRedisConnection<byte[], byte[]> connection;
  private final LettuceNodeConnection nodeConnection;
  private final AtomicBoolean closed = new AtomicBoolean();

  LettuceStandaloneTransport(
      StatefulRedisConnection<byte[], byte[]> connection, ReplicationPolicy replication) {
    this.connection = connection;
    this.nodeConnection = new LettuceNodeConnection(connection, replication);
  }

  @Override
  public boolean isCluster() {
    return false;
  }

  @Override
  public List<RedisReply> execute(
      NodeAddress node, List<RedisCommand> commands, RedisDeadline deadline) {
    return nodeConnection.execute(commands, deadline);
  }

  @Override
  public void recover(NodeAddress node) {
    var _ = close();
  }

  @Override
  public List<PrimaryNode> getPrimaries(Duration commandTimeout) {
    return List.of(CommandPrimaryNode.create(this, NodeAddress.DEFAULT, commandTimeout));
  }

  @Override
  public boolean isOpen() {
    return !closed.get() && connection.isOpen();
  }

  @Override
  public CompletableFuture<Void> close() {
    return closed.getAndSet(true)
        ? CompletableFuture.completedFuture(null)
        : LettuceNodeConnection.closeOnce(connection);
  }
}
