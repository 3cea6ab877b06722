package dev.idempotency.redis;

import dev.idempotency.spi.StoreConfigurationException;
import java.time.Duration;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.springframework.dao.DataAccessResourceFailureException;
import org.springframework.data.redis.connection.RedisConnectionFactory;

/** Implements {@code idempotency.redis.min-replicas} with {@code WAIT}. */
final class ReplicationPolicy {

  private final int minReplicas;
  private final long waitMillis;

  ReplicationPolicy(int minReplicas, Duration storeTimeout) {
    if (minReplicas < 0) {
      throw new StoreConfigurationException(
          "idempotency.redis.min-replicas is " + minReplicas + ".", "Set it to 0 or more.", null);
    }
    this.minReplicas = minReplicas;
    // WAIT blocks its connection, so the commands behind it need the rest of the timeout.
    // A timeout of 0 would block indefinitely.
    this.waitMillis = Math.max(1, storeTimeout.dividedBy(3).toMillis());
  }

  /** Rejects {@code min-replicas} for a factory that hides which connection carries a write. */
  void requireDisabled(RedisConnectionFactory factory) {
    if (minReplicas > 0) {
      throw new StoreConfigurationException(
          ("idempotency.redis.min-replicas needs Jedis, or Lettuce without a static list of"
                  + " replicas, but it is %d with %s.")
              .formatted(minReplicas, factory.getClass().getName()),
          "Use one of those clients, or set it to 0.",
          null);
    }
  }

  RedisCommand createWaitCommand() {
    return RedisCommand.ofText(
        RedisCommand.Type.WAIT, Integer.toString(minReplicas), Long.toString(waitMillis));
  }

  /**
   * Returns {@code replies}, with a failure for each write that too few replicas acknowledged.
   *
   * @param waitExecutor runs {@code WAIT} on the socket that carried {@code commands}, because it
   *     counts only the writes of its own connection. Called at most once.
   */
  List<RedisReply> awaitReplicas(
      List<RedisCommand> commands, List<RedisReply> replies, Supplier<RedisReply> waitExecutor) {
    if (minReplicas == 0) {
      return replies;
    }
    IntPredicate requiresReplication =
        i ->
            replies.get(i).kind() == RedisReply.Kind.SUCCESS
                && commands.get(i).replicationCondition().test(replies.get(i).values());
    if (IntStream.range(0, replies.size()).noneMatch(requiresReplication)) {
      return replies;
    }
    RedisReply failure = getFailure(waitExecutor.get());
    return IntStream.range(0, replies.size())
        .mapToObj(i -> failure != null && requiresReplication.test(i) ? failure : replies.get(i))
        .toList();
  }

  private @Nullable RedisReply getFailure(RedisReply waitReply) {
    if (waitReply.kind() == RedisReply.Kind.CONNECTION_FAILURE) {
      return waitReply;
    }
    if (waitReply.failure() != null) {
      return RedisReply.ofReplicationFailure(waitReply.failure());
    }
    long replicaCount = (Long) waitReply.values().getFirst();
    if (replicaCount >= minReplicas) {
      return null;
    }
    return RedisReply.ofReplicationFailure(
        new DataAccessResourceFailureException(
            ("%d Redis replicas acknowledged the write within %d ms, but"
                    + " idempotency.redis.min-replicas is %d")
                .formatted(replicaCount, waitMillis, minReplicas)));
  }
}
