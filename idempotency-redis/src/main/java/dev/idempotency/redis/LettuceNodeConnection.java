package dev.idempotency.redis;

import io.lettuce.core.RedisChannelHandler;
import io.lettuce.core.RedisConnectionStateListener;
import io.lettuce.core.api.StatefulConnection;
import io.lettuce.core.api.StatefulRedisConnection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.springframework.dao.DataAccessResourceFailureException;

/** A Lettuce connection to one server, shared by all calling threads. */
final class LettuceNodeConnection {

  private final StatefulRedisConnection<byte[], byte[]> connection;
  private final ReplicationPolicy replication;

  /** A command that was sent before this time may have used an earlier socket. */
  private volatile long socketChangedAtNanos = System.nanoTime();

  private CompletableFuture<List<Object>> latestWait = CompletableFuture.completedFuture(List.of());
  private boolean latestWaitSent = true;

  LettuceNodeConnection(
      StatefulRedisConnection<byte[], byte[]> connection, ReplicationPolicy replication) {
    this.connection = connection;
    this.replication = replication;
    connection.addListener(
        new RedisConnectionStateListener() {
          @Override
          public void onRedisDisconnected(RedisChannelHandler<?, ?> handler) {
            socketChangedAtNanos = System.nanoTime();
          }
        });
  }

  @SuppressWarnings("ReferenceEquality") // Lettuce replaces the connection of a node that left.
  boolean wraps(StatefulRedisConnection<byte[], byte[]> other) {
    return connection == other;
  }

  /** Pipelines {@code commands} and waits for replicas. Does not follow redirects. */
  List<RedisReply> execute(List<RedisCommand> commands, RedisDeadline deadline) {
    // While a cluster connection reconnects, Lettuce would buffer the commands until the deadline.
    if (!connection.isOpen()) {
      throw new DataAccessResourceFailureException("The connection to Redis is not open");
    }
    long sentAtNanos = System.nanoTime();
    List<RedisReply> replies;
    if (commands.size() == 1) {
      LettuceCommand command = new LettuceCommand(commands.getFirst());
      connection.dispatch(command);
      replies = List.of(command.awaitReply(deadline));
    } else {
      List<LettuceCommand> pipeline = commands.stream().map(LettuceCommand::new).toList();
      connection.dispatch(pipeline);
      replies = pipeline.stream().map(command -> command.awaitReply(deadline)).toList();
    }
    return replication.awaitReplicas(commands, replies, () -> executeWait(sentAtNanos, deadline));
  }

  /** Runs {@code WAIT} for a write that was sent on this connection at {@code writtenAtNanos}. */
  RedisReply executeWait(long writtenAtNanos, RedisDeadline deadline) {
    RedisReply reply = RedisReply.await(scheduleWait(), deadline);
    if (reply.kind() == RedisReply.Kind.SUCCESS && socketChangedAtNanos - writtenAtNanos > 0) {
      return RedisReply.ofFailure(
          new DataAccessResourceFailureException(
              "The connection to Redis was re-established between a write and its WAIT"));
    }
    return reply;
  }

  /**
   * {@code WAIT} blocks the connection, so one is in flight at a time. All callers that arrive
   * meanwhile share the next one, which covers their writes.
   */
  private CompletableFuture<List<Object>> scheduleWait() {
    CompletableFuture<List<Object>> previousWait;
    LettuceCommand nextWait = new LettuceCommand(replication.createWaitCommand());
    synchronized (this) {
      if (!latestWaitSent) {
        return latestWait;
      }
      previousWait = latestWait;
      latestWait = nextWait;
      latestWaitSent = false;
    }
    var _ = previousWait.whenComplete((_, _) -> sendWait(nextWait));
    return nextWait;
  }

  private void sendWait(LettuceCommand wait) {
    synchronized (this) {
      latestWaitSent = true;
    }
    try {
      connection.dispatch(wait);
    } catch (RuntimeException e) {
      wait.completeExceptionally(e);
    }
  }

  /** Lettuce logs a warning if a connection is closed twice. */
  static CompletableFuture<Void> closeOnce(StatefulConnection<?, ?> connection) {
    return connection instanceof RedisChannelHandler<?, ?> handler && handler.isClosed()
        ? CompletableFuture.completedFuture(null)
        : connection.closeAsync();
  }
}
