package dev.idempotency.redis;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.springframework.data.redis.connection.ClusterSlotHashUtil;
import redis.clients.jedis.Connection;
import redis.clients.jedis.ConnectionPool;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.exceptions.JedisDataException;
import redis.clients.jedis.providers.ClusterConnectionProvider;
import redis.clients.jedis.providers.ConnectionProvider;
import redis.clients.jedis.util.IOUtils;

/**
 * Pipelines commands on a dedicated Jedis connection provider, which owns the pools, the slot map
 * and the Sentinel subscription.
 */
final class JedisTransport implements RedisTransport {

  private static final int MAX_REDIRECTS = 5;
  private static final RedisCommand ASKING = RedisCommand.ofText(RedisCommand.Type.ASKING);

  private final ConnectionProvider provider;
  private final ReplicationPolicy replication;
  private final TopologyRefresher topologyRefresher = new TopologyRefresher(this::refreshTopology);
  private final AtomicBoolean closed = new AtomicBoolean();

  JedisTransport(ConnectionProvider provider, ReplicationPolicy replication) {
    this.provider = provider;
    this.replication = replication;
  }

  @Override
  public boolean isCluster() {
    return provider instanceof ClusterConnectionProvider;
  }

  @Override
  public NodeAddress getNode(byte[] key) {
    return getSlotOwner(ClusterSlotHashUtil.calculateSlot(key));
  }

  private NodeAddress getSlotOwner(int slot) {
    HostAndPort node =
        provider instanceof ClusterConnectionProvider cluster ? cluster.getNode(slot) : null;
    return node == null ? NodeAddress.DEFAULT : new NodeAddress(node.getHost(), node.getPort());
  }

  @Override
  public List<RedisReply> execute(
      NodeAddress node, List<RedisCommand> commands, RedisDeadline deadline) {
    return deadline.await(
        BlockingClientExecutor.supplyAsync(() -> {
          List<RedisReply> replies = new ArrayList<>(send(node, commands, false, deadline));
          for (int i = 0; i < replies.size(); i++) {
            replies.set(i, followRedirects(node, commands.get(i), replies.get(i), deadline));
          }
          return replies;
        }));
  }

  /** Jedis follows redirects neither in a pipeline nor on a connection that can run WAIT next. */
  private RedisReply followRedirects(
      NodeAddress node, RedisCommand command, RedisReply firstReply, RedisDeadline deadline) {
    RedisReply reply = firstReply;
    try {
      for (int i = 0; i < MAX_REDIRECTS && reply.isRedirect() && isCluster(); i++) {
        boolean asking = reply.error().startsWith("ASK");
        if (!asking) {
          topologyRefresher.requestRefresh();
        }
        reply =
            send(node.resolveRedirect(reply.error()), List.of(command), asking, deadline)
                .getFirst();
      }
      return reply;
    } catch (RuntimeException e) {
      return RedisReply.ofFailure(e);
    }
  }

  private List<RedisReply> send(
      NodeAddress node, List<RedisCommand> commands, boolean asking, RedisDeadline deadline) {
    try (Connection connection = borrowConnection(node)) {
      deadline.requireNotExpired();
      List<RedisReply> replies =
          asking
              ? pipeline(connection, List.of(ASKING, commands.getFirst())).subList(1, 2)
              : pipeline(connection, commands);
      return replication.awaitReplicas(
          commands,
          replies,
          () -> pipeline(connection, List.of(replication.createWaitCommand())).getFirst());
    }
  }

  private Connection borrowConnection(NodeAddress node) {
    return provider instanceof ClusterConnectionProvider cluster
            && !node.equals(NodeAddress.DEFAULT)
        ? cluster.getConnection(new HostAndPort(node.host(), node.port()))
        : provider.getConnection();
  }

  private static List<RedisReply> pipeline(Connection connection, List<RedisCommand> commands) {
    for (RedisCommand command : commands) {
      connection.sendCommand(
          Protocol.Command.valueOf(command.type().name()),
          command.arguments().toArray(byte[][]::new));
    }
    return connection.getMany(commands.size()).stream().map(JedisTransport::toReply).toList();
  }

  private static RedisReply toReply(@Nullable Object reply) {
    return switch (reply) {
      case null -> RedisReply.ofValues(List.of());
      case JedisDataException error -> RedisReply.ofFailure(error);
      case List<?> values -> RedisReply.ofValues(new ArrayList<>(values));
      default -> RedisReply.ofValues(List.of(reply));
    };
  }

  /** The idle connections to a node usually fail together, so none of them is reused. */
  @Override
  public void recover(NodeAddress node) {
    if (provider instanceof ClusterConnectionProvider cluster) {
      ConnectionPool pool = cluster.getNodes().get(node.host() + ":" + node.port());
      if (pool != null) {
        pool.clear();
      }
      topologyRefresher.requestRefresh();
    } else {
      var _ = close();
    }
  }

  private void refreshTopology() {
    if (isOpen() && provider instanceof ClusterConnectionProvider cluster) {
      cluster.renewSlotCache();
    }
  }

  @Override
  public List<PrimaryNode> getPrimaries(Duration commandTimeout) {
    refreshTopology();
    return IntStream.range(0, ClusterSlotHashUtil.SLOT_COUNT)
        .mapToObj(this::getSlotOwner)
        .distinct()
        .map(node -> CommandPrimaryNode.create(this, node, commandTimeout))
        .toList();
  }

  @Override
  public boolean isOpen() {
    return !closed.get();
  }

  @Override
  public CompletableFuture<Void> close() {
    if (closed.getAndSet(true)) {
      return CompletableFuture.completedFuture(null);
    }
    return BlockingClientExecutor.runAsync(() -> IOUtils.closeQuietly(provider));
  }
}
