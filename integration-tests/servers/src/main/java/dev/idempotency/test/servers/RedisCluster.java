package dev.idempotency.test.servers;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.awaitility.Awaitility;

/** A Redis Cluster of three primaries with equal shares of the hash slots. */
public final class RedisCluster implements AutoCloseable {

  private static final int PRIMARY_COUNT = 3;
  private static final int SLOT_COUNT = 16_384;

  private final String[] options;
  private final List<Server> nodes = new ArrayList<>();

  private RedisCluster(String... extraOptions) {
    this.options =
        Stream.concat(
                Stream.of("--cluster-enabled", "yes", "--repl-diskless-sync", "no"),
                Stream.of(extraOptions))
            .toArray(String[]::new);
  }

  /**
   * Starts the primaries, and waits until each reports {@code cluster_state:ok}.
   *
   * @param extraOptions further command-line arguments for every node
   */
  public static RedisCluster start(String... extraOptions) {
    RedisCluster cluster = new RedisCluster(extraOptions);
    try {
      List<Server> primaries = cluster.startNodes();
      for (int i = 0; i < PRIMARY_COUNT; i++) {
        execute(primaries.get(i), "CLUSTER SET-CONFIG-EPOCH " + (i + 1));
        execute(
            primaries.get(i),
            "CLUSTER ADDSLOTSRANGE %d %d"
                .formatted(
                    i * SLOT_COUNT / PRIMARY_COUNT, (i + 1) * SLOT_COUNT / PRIMARY_COUNT - 1));
      }
      cluster.joinNodes(primaries);
      return cluster;
    } catch (RuntimeException e) {
      cluster.close();
      throw e;
    }
  }

  /** Returns the nodes that started as primaries, in the order of their slots. */
  public List<Server> getPrimaries() {
    return List.copyOf(nodes.subList(0, PRIMARY_COUNT));
  }

  /** Returns the value for {@code spring.data.redis.cluster.nodes}. */
  public String getNodeAddresses() {
    return nodes.stream()
        .map(node -> node.host() + ":" + node.port())
        .collect(Collectors.joining(","));
  }

  /** Gives each primary one synchronized replica, and returns them in the primaries' order. */
  public List<Server> addReplicas() {
    List<Server> replicas = startNodes();
    joinNodes(replicas);
    for (int i = 0; i < PRIMARY_COUNT; i++) {
      execute(replicas.get(i), "CLUSTER REPLICATE " + execute(nodes.get(i), "CLUSTER MYID"));
    }
    for (Server node : nodes) {
      waitUntil(() -> execute(node, "CLUSTER NODES").split("slave", -1).length > PRIMARY_COUNT);
    }
    for (Server primary : getPrimaries()) {
      waitUntil(() -> execute(primary, "INFO replication").contains("state=online"));
    }
    return replicas;
  }

  private List<Server> startNodes() {
    for (int i = 0; i < PRIMARY_COUNT; i++) {
      nodes.add(Server.start(ServerKind.REDIS, options));
    }
    return List.copyOf(nodes.subList(nodes.size() - PRIMARY_COUNT, nodes.size()));
  }

  private void joinNodes(List<Server> newNodes) {
    for (Server newNode : newNodes) {
      nodes.forEach(node -> execute(node, "CLUSTER MEET " + newNode.host() + " " + newNode.port()));
    }
    for (Server node : nodes) {
      waitUntil(() ->
          execute(node, "CLUSTER INFO").contains("cluster_state:ok")
              && !execute(node, "CLUSTER NODES").contains("handshake"));
    }
  }

  private static void waitUntil(BooleanSupplier condition) {
    Awaitility.await("the Redis Cluster converges")
        .pollInSameThread()
        .dontCatchUncaughtExceptions()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(50))
        .atMost(Duration.ofMinutes(1))
        .until(condition::getAsBoolean);
  }

  /** Sends an inline command, and returns its status or bulk reply. */
  private static String execute(Server node, String command) {
    try (Socket socket = new Socket(node.host(), node.port())) {
      socket.setSoTimeout(30_000);
      socket.getOutputStream().write((command + "\r\nQUIT\r\n").getBytes(US_ASCII));
      List<String> lines =
          new BufferedReader(new InputStreamReader(socket.getInputStream(), US_ASCII))
              .readAllLines();
      if (lines.getFirst().startsWith("-")) {
        throw new IllegalStateException(command + " failed on " + node + ": " + lines.getFirst());
      }
      // Omits the length line of a bulk reply and the reply to QUIT.
      return String.join("\n", lines.subList(1, lines.size() - 1));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void close() {
    nodes.forEach(Server::close);
  }
}
