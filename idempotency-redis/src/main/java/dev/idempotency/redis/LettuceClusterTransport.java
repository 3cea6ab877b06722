package dev.idempotency.redis;

import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.cluster.SlotHash;
import io.lettuce.core.cluster.api.StatefulRedisClusterConnection;
import io.lettuce.core.cluster.models.partitions.RedisClusterNode;
import io.lettuce.core.cluster.models.partitions.RedisClusterNode.NodeFlag;
import io.lettuce.core.codec.ByteArrayCodec;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.springframework.dao.DataAccessResourceFailureException;

/** A Lettuce cluster connection. Lettuce owns the slot map, the redirects and the reconnects. */
final class LettuceClusterTransport implements RedisTransport {

  private final RedisClusterClient client;
  private final StatefulRedisClusterConnection<byte[], byte[]> connection;
  private final ReplicationPolicy replication;
  private final TopologyRefresher topologyRefresher;
  private final Map<NodeAddress, LettuceNodeConnection> nodeConnections = new ConcurrentHashMap<>();

  LettuceClusterTransport(RedisClusterClient client, ReplicationPolicy replication) {
    this.client = client;
    this.connection = client.connect(ByteArrayCodec.INSTANCE);
    this.replication = replication;
    this.topologyRefresher = new TopologyRefresher(client::refreshPartitions);
  }

  @Override
  public boolean isCluster() {
    return true;
  }

  @Override
  public NodeAddress getNode(byte[] key) {
    RedisClusterNode primary = connection.getPartitions().getMasterBySlot(SlotHash.getSlot(key));
    return primary == null ? NodeAddress.DEFAULT : getAddress(primary);
  }

  private static NodeAddress getAddress(RedisClusterNode node) {
    return new NodeAddress(node.getUri().getHost(), node.getUri().getPort());
  }

  /**
   * Uses the node's connection first, which writes a list with one flush and fails fast while the
   * node is down. Only redirected commands pass through the cluster connection.
   */
  @Override
  public List<RedisReply> execute(
      NodeAddress node, List<RedisCommand> commands, RedisDeadline deadline) {
    List<RedisReply> replies = getNodeConnection(node, deadline).execute(commands, deadline);
    List<Supplier<RedisReply>> pendingReplies = new ArrayList<>(replies.size());
    for (int i = 0; i < replies.size(); i++) {
      RedisReply reply = replies.get(i);
      pendingReplies.add(reply.isRedirect() ? redirect(commands.get(i), deadline) : () -> reply);
    }
    return pendingReplies.stream().map(Supplier::get).toList();
  }

  /** Sends {@code command} with Lettuce's routing, and returns a supplier that awaits the reply. */
  private Supplier<RedisReply> redirect(RedisCommand command, RedisDeadline deadline) {
    byte[] key = command.arguments().get(command.getKeyIndex());
    NodeAddress firstNode = getNode(key);
    long sentAtNanos = System.nanoTime();
    LettuceCommand routed = new LettuceCommand(command);
    connection.dispatch(routed);
    Supplier<RedisReply> waitExecutor =
        () -> {
          String redirect = routed.getLastRedirect();
          if (redirect == null && !firstNode.equals(getNode(key))) {
            throw new DataAccessResourceFailureException(
                "The Redis Cluster topology changed between a write and its WAIT");
          }
          NodeAddress node = redirect == null ? firstNode : firstNode.resolveRedirect(redirect);
          return getNodeConnection(node, deadline).executeWait(sentAtNanos, deadline);
        };
    return () ->
        replication
            .awaitReplicas(List.of(command), List.of(routed.awaitReply(deadline)), waitExecutor)
            .getFirst();
  }

  private LettuceNodeConnection getNodeConnection(NodeAddress node, RedisDeadline deadline) {
    if (node.equals(NodeAddress.DEFAULT)) {
      throw new DataAccessResourceFailureException("No Redis Cluster node serves the key's slot");
    }
    StatefulRedisConnection<byte[], byte[]> current =
        deadline.await(connection.getConnectionAsync(node.host(), node.port()));
    LettuceNodeConnection cached = nodeConnections.get(node);
    if (cached == null || !cached.wraps(current)) {
      cached = new LettuceNodeConnection(current, replication);
      nodeConnections.put(node, cached);
    }
    return cached;
  }

  /** Lettuce's adaptive refresh has no trigger for a timeout or a failed first connection. */
  @Override
  public void recover(NodeAddress node) {
    topologyRefresher.requestRefresh();
  }

  @Override
  public List<PrimaryNode> getPrimaries(Duration commandTimeout) {
    client.refreshPartitions();
    return connection.getPartitions().stream()
        .filter(node -> node.is(NodeFlag.UPSTREAM) && !node.is(NodeFlag.FAIL))
        .map(node -> CommandPrimaryNode.create(this, getAddress(node), commandTimeout))
        .toList();
  }

  /** Always true, because Lettuce reconnects each node. */
  @Override
  public boolean isOpen() {
    return true;
  }

  @Override
  public CompletableFuture<Void> close() {
    return LettuceNodeConnection.closeOnce(connection);
  }
}
