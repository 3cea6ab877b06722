package dev.idempotency.torture;

import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisURI;
import io.lettuce.core.api.sync.RedisCommands;
import io.lettuce.core.cluster.SlotHash;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Starts a Redis Cluster of three primaries without replicas, each of which syncs every write. */
final class RedisClusterLauncher {

  private static final int NODE_COUNT = 3;

  private RedisClusterLauncher() {}

  /** Returns the nodes once all of them report {@code cluster_state:ok}. */
  static List<Server> startNodes() {
    List<Server> nodes =
        Stream.generate(RedisClusterLauncher::startNode).limit(NODE_COUNT).toList();
    try (RedisClient client = RedisClient.create()) {
      List<RedisCommands<String, String>> connections =
          nodes.stream()
              .map(node -> client.connect(RedisURI.create(node.host(), node.port())).sync())
              .toList();
      for (int index = 0; index < NODE_COUNT; index++) {
        int firstSlot = index * SlotHash.SLOT_COUNT / NODE_COUNT;
        int endSlot = (index + 1) * SlotHash.SLOT_COUNT / NODE_COUNT;
        connections.get(index).clusterSetConfigEpoch(index + 1L);
        connections.get(index).clusterAddSlots(IntStream.range(firstSlot, endSlot).toArray());
      }
      nodes.forEach(node -> connections.getFirst().clusterMeet(node.host(), node.port()));
    }
    nodes.forEach(RedisClusterLauncher::awaitReady);
    return nodes;
  }

  /**
   * Waits until {@code node} knows the owner of every slot and has stopped replying CLUSTERDOWN.
   */
  static void awaitReady(Server node) {
    try (RedisClient client = RedisClient.create(RedisURI.create(node.host(), node.port()))) {
      RedisCommands<String, String> commands = client.connect().sync();
      Timeouts.waitUntil(
          node + " reports cluster_state:ok", () -> isComplete(commands.clusterInfo()));
    }
  }

  private static boolean isComplete(String clusterInfo) {
    return clusterInfo.contains("cluster_state:ok")
        && clusterInfo.contains("cluster_slots_ok:" + SlotHash.SLOT_COUNT);
  }

  /** Without full coverage, the other nodes keep serving their slots while one node is down. */
  private static Server startNode() {
    String options =
        "--cluster-enabled yes --cluster-require-full-coverage no --appendonly yes --appendfsync always";
    return Server.start(ServerKind.REDIS, options.split(" "));
  }
}
