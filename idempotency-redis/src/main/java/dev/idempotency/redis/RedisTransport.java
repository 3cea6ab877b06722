package dev.idempotency.redis;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Sends commands through one client library. Implementations are thread-safe. */
interface RedisTransport {

  /** Returns true if the keys of one script must be in one hash slot. */
  boolean isCluster();

  /** Returns false if the transport can send only scripts. */
  default boolean supportsNativeCommands() {
    return true;
  }

  /** Returns the primary of {@code key} in the client's slot map. Does not block. */
  default NodeAddress getNode(byte[] key) {
    return NodeAddress.DEFAULT;
  }

  /**
   * Pipelines {@code commands} to {@code node}, follows redirects, and waits for replicas. Returns
   * one reply per command by {@code deadline}, or throws if all commands failed.
   */
  List<RedisReply> execute(NodeAddress node, List<RedisCommand> commands, RedisDeadline deadline);

  /** Reacts to a connection failure, by closing this transport or refreshing its topology. */
  void recover(NodeAddress node);

  /** Returns the current primaries. May block. */
  List<PrimaryNode> getPrimaries(Duration commandTimeout);

  /** Returns false if this transport must be replaced. */
  boolean isOpen();

  CompletableFuture<Void> close();
}
