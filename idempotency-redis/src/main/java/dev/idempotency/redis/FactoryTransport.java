package dev.idempotency.redis;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Gatherers;
import java.util.stream.StreamSupport;
import org.springframework.data.redis.connection.RedisClusterConnection;
import org.springframework.data.redis.connection.RedisClusterNode;
import org.springframework.data.redis.connection.RedisConnection;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.RedisScriptingCommands;
import org.springframework.data.redis.connection.ReturnType;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.core.Cursor;
import org.springframework.data.redis.core.ScanOptions;

/** Runs scripts on the connections of any factory, which routes and reconnects by itself. */
final class FactoryTransport implements RedisTransport {

  /** Limits how many of the factory's connections one list borrows on a cluster. */
  private static final int MAX_CONCURRENCY_PER_CALL = 16;

  private final RedisConnectionFactory factory;
  private final boolean cluster;

  FactoryTransport(RedisConnectionFactory factory) {
    this.factory = factory;
    this.cluster = withConnection(RedisClusterConnection.class::isInstance);
  }

  @Override
  public boolean isCluster() {
    return cluster;
  }

  @Override
  public boolean supportsNativeCommands() {
    return false;
  }

  @Override
  public List<RedisReply> execute(
      NodeAddress node, List<RedisCommand> commands, RedisDeadline deadline) {
    Semaphore permits = new Semaphore(MAX_CONCURRENCY_PER_CALL);
    List<CompletableFuture<List<Object>>> futures = new ArrayList<>(commands.size());
    for (RedisCommand command : commands) {
      futures.add(BlockingClientExecutor.supplyAsync(() -> evaluate(command, permits, deadline)));
    }
    return futures.stream().map(future -> RedisReply.await(future, deadline)).toList();
  }

  private List<Object> evaluate(RedisCommand command, Semaphore permits, RedisDeadline deadline) {
    permits.acquireUninterruptibly();
    try {
      return withConnection(connection -> {
        deadline.requireNotExpired();
        return evaluate(connection, command);
      });
    } finally {
      permits.release();
    }
  }

  private static List<Object> evaluate(RedisConnection connection, RedisCommand command) {
    List<byte[]> arguments = command.arguments();
    byte[] script = arguments.getFirst();
    int keyCount = Integer.parseInt(new String(arguments.get(1), UTF_8));
    byte[][] keysAndArguments = arguments.subList(2, arguments.size()).toArray(byte[][]::new);
    RedisScriptingCommands scripting = connection.scriptingCommands();
    return requireNonNull(
        command.type() == RedisCommand.Type.EVAL
            ? scripting.<List<Object>>eval(script, ReturnType.MULTI, keyCount, keysAndArguments)
            : scripting.<List<Object>>evalSha(
                new String(script, UTF_8), ReturnType.MULTI, keyCount, keysAndArguments));
  }

  @Override
  public void recover(NodeAddress node) {}

  @Override
  public List<PrimaryNode> getPrimaries(Duration commandTimeout) {
    if (!cluster) {
      return List.of(new StandalonePrimary());
    }
    return withConnection(connection ->
        StreamSupport.stream(
                ((RedisClusterConnection) connection).clusterGetNodes().spliterator(), false)
            .filter(node -> node.isMaster() && !node.isMarkedAsFail())
            .<PrimaryNode>map(ClusterPrimary::new)
            .toList());
  }

  private List<Object> executeOnPrimary(RedisCommand command) {
    List<byte[]> arguments = new ArrayList<>(command.arguments());
    arguments.addFirst(RedisCommand.encodeText(command.type().name()));
    RedisCommand script = RedisCommand.ofScript(LuaScript.PRIMARY, List.of(), arguments);
    return withConnection(connection -> evaluate(connection, script.withScriptSource()));
  }

  private <T> T withConnection(Function<RedisConnection, T> action) {
    try (RedisConnection connection = factory.getConnection()) {
      return action.apply(connection);
    }
  }

  @Override
  public boolean isOpen() {
    return true;
  }

  @Override
  public CompletableFuture<Void> close() {
    return CompletableFuture.completedFuture(null);
  }

  private final class StandalonePrimary implements PrimaryNode {

    private final PrimaryNode scriptedPrimary =
        new CommandPrimaryNode(NodeAddress.DEFAULT, FactoryTransport.this::executeOnPrimary);

    @Override
    public NodeAddress getAddress() {
      return NodeAddress.DEFAULT;
    }

    /** Uses a script only for Lettuce's {@code ReadFrom}, because a proxy may deny INFO in one. */
    @Override
    public Properties readInfo(String section) {
      return factory instanceof LettuceConnectionFactory
          ? scriptedPrimary.readInfo(section)
          : withConnection(connection -> connection.serverCommands().info(section));
    }

    @Override
    public Properties readConfig(String parameter) {
      return withConnection(connection -> connection.serverCommands().getConfig(parameter));
    }

    @Override
    public void scanKeys(String pattern, Predicate<List<byte[]>> pageConsumer) {
      scriptedPrimary.scanKeys(pattern, pageConsumer);
    }
  }

  private final class ClusterPrimary implements PrimaryNode {

    private final RedisClusterNode node;

    ClusterPrimary(RedisClusterNode node) {
      this.node = node;
    }

    @Override
    public NodeAddress getAddress() {
      return new NodeAddress(requireNonNull(node.getHost()), requireNonNull(node.getPort()));
    }

    @Override
    public Properties readInfo(String section) {
      return withConnection(
          connection -> ((RedisClusterConnection) connection).serverCommands().info(node, section));
    }

    @Override
    public Properties readConfig(String parameter) {
      return withConnection(connection ->
          ((RedisClusterConnection) connection).serverCommands().getConfig(node, parameter));
    }

    @Override
    public void scanKeys(String pattern, Predicate<List<byte[]>> pageConsumer) {
      ScanOptions options = ScanOptions.scanOptions().match(pattern).count(SCAN_COUNT).build();
      try (RedisConnection connection = factory.getConnection();
          Cursor<byte[]> keys = ((RedisClusterConnection) connection).scan(node, options)) {
        var _ = keys.stream().gather(Gatherers.windowFixed(SCAN_COUNT)).allMatch(pageConsumer);
      }
    }
  }
}
