package dev.idempotency.test.servers;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;

/**
 * A real server with default durability, on a free loopback port and with a temporary data
 * directory. It is stopped and deleted on {@link #close} or at JVM exit.
 *
 * <p>If the server is not installed, the test is skipped, or fails when the environment variable
 * {@code CI} is set.
 */
public final class Server implements AutoCloseable {

  private enum Usage {
    SHARED,
    EXCLUSIVE,
    REPLICA_SET_MEMBER
  }

  static final String LOOPBACK = "127.0.0.1";

  private static final Map<ServerKind, Server> SHARED_SERVERS = new EnumMap<>(ServerKind.class);
  private static final Set<ServerRuntime> OPEN_RUNTIMES = ConcurrentHashMap.newKeySet();

  static {
    Runtime.getRuntime()
        .addShutdownHook(new Thread(() -> OPEN_RUNTIMES.forEach(Server::closeRuntime)));
  }

  private final ServerKind kind;
  private final int port = findFreePort();
  private final ServerRuntime runtime;
  private final Usage usage;
  private final AtomicInteger databaseCount = new AtomicInteger();

  private Server(ServerKind kind, List<String> options, Usage usage) {
    this.kind = kind;
    this.usage = usage;
    this.runtime =
        ContainerRuntime.isAvailable()
            ? new ContainerRuntime(kind, port, options)
            : new ProcessRuntime(ServerExecutable.of(kind), port, options);
    OPEN_RUNTIMES.add(runtime);
    try {
      launch();
    } catch (RuntimeException e) {
      closeRuntime(runtime);
      throw e;
    }
  }

  /** Returns the JVM-wide server of {@code kind}. It cannot be stopped, suspended or closed. */
  public static Server getShared(ServerKind kind) {
    synchronized (SHARED_SERVERS) {
      return SHARED_SERVERS.computeIfAbsent(kind, k -> new Server(k, List.of(), Usage.SHARED));
    }
  }

  /**
   * Starts a server for the caller's exclusive use.
   *
   * @param extraOptions additional command-line arguments, such as {@code "--appendfsync",
   *     "always"} for Redis, {@code "-c", "timezone=Asia/Tokyo"} for PostgreSQL or {@code
   *     "--sql-mode="}
   */
  public static Server start(ServerKind kind, String... extraOptions) {
    return new Server(kind, List.of(extraOptions), Usage.EXCLUSIVE);
  }

  /** Starts an exclusive MongoDB server that the caller adds to a replica set. */
  static Server startMongoMember(List<String> options) {
    return new Server(ServerKind.MONGODB, options, Usage.REPLICA_SET_MEMBER);
  }

  public ServerKind kind() {
    return kind;
  }

  public String host() {
    return runtime.getHost();
  }

  public int port() {
    return port;
  }

  /** Creates an empty database. */
  public Database createDatabase() {
    String name = "test_" + databaseCount.incrementAndGet();
    try (Connection connection = getSystemDatabase().connect();
        Statement statement = connection.createStatement()) {
      statement.execute("CREATE DATABASE " + name);
    } catch (SQLException e) {
      throw new IllegalStateException("CREATE DATABASE " + name + " failed on " + this, e);
    }
    return new Database(kind, host(), port, name);
  }

  /** Returns the connection string of an empty database on a {@link ServerKind#MONGODB} server. */
  public String createMongoUri() {
    if (kind != ServerKind.MONGODB) {
      throw new IllegalStateException("createMongoUri() requires kind=MONGODB, but kind=" + kind);
    }
    // A direct connection skips member discovery, so the URI also works through a proxy.
    return "mongodb://%s:%d/test_%d?directConnection=true"
        .formatted(host(), port, databaseCount.incrementAndGet());
  }

  /** Shuts the server down gracefully and waits for the process to exit. */
  public synchronized void stop() {
    if (getExclusiveRuntime().isRunning()) {
      runtime.resume();
      // On SIGTERM, PostgreSQL would wait for its clients to disconnect.
      runtime.sendSignal(kind == ServerKind.POSTGRESQL ? "INT" : "TERM");
      awaitExit();
    }
  }

  /** Sends SIGKILL and waits for the process to exit. */
  public synchronized void kill() {
    if (getExclusiveRuntime().isRunning()) {
      runtime.kill();
      awaitExit();
    }
  }

  /** Restarts the server with the same port and data directory, and waits until it is ready. */
  public synchronized void restart() {
    stop();
    launch();
  }

  /** Suspends all server processes. Connections stay open and receive no response. */
  public synchronized void suspend() {
    getExclusiveRuntime().suspend();
  }

  public synchronized void resume() {
    getExclusiveRuntime().resume();
  }

  @Override
  public synchronized void close() {
    closeRuntime(getExclusiveRuntime());
  }

  @Override
  public String toString() {
    return kind + " on port " + port;
  }

  static ConditionFactory awaitCondition(String description) {
    return Awaitility.await(description)
        .pollInSameThread()
        .dontCatchUncaughtExceptions()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(50))
        .atMost(Duration.ofMinutes(3));
  }

  private ServerRuntime getExclusiveRuntime() {
    if (usage == Usage.SHARED) {
      throw new IllegalStateException(
          this
              + " is shared and cannot be stopped or suspended. Use Server.start for an exclusive server.");
    }
    return runtime;
  }

  private void launch() {
    runtime.launch();
    awaitCondition(this + " is ready").until(() -> !runtime.isRunning() || isReady());
    if (!runtime.isRunning()) {
      throw new IllegalStateException(this + " did not start:\n" + runtime.readLog());
    }
  }

  private void awaitExit() {
    awaitCondition(this + " exits").until(() -> !runtime.isRunning());
  }

  private boolean isReady() {
    try {
      if (kind.isDatabase()) {
        getSystemDatabase().connect().close();
        return true;
      }
      try (Socket socket = new Socket(host(), port)) {
        socket.setSoTimeout(5_000);
        if (kind == ServerKind.MONGODB) {
          return usage == Usage.REPLICA_SET_MEMBER || MongoReplicaSet.ensurePrimary(socket);
        }
        if (kind == ServerKind.RABBITMQ) {
          socket.getOutputStream().write(new byte[] {'A', 'M', 'Q', 'P', 0, 0, 9, 1});
          return socket.getInputStream().read() >= 0;
        }
        socket.getOutputStream().write("PING\r\n".getBytes(US_ASCII));
        String reply =
            new BufferedReader(new InputStreamReader(socket.getInputStream(), US_ASCII)).readLine();
        return reply != null && !reply.startsWith("-LOADING");
      }
    } catch (SQLException | IOException notReady) {
      return false;
    }
  }

  private Database getSystemDatabase() {
    return new Database(kind, host(), port, kind == ServerKind.POSTGRESQL ? "postgres" : "mysql");
  }

  private static void closeRuntime(ServerRuntime runtime) {
    if (OPEN_RUNTIMES.remove(runtime)) {
      runtime.close();
    }
  }

  /**
   * Returns a port below the ephemeral range, so that no client socket binds it during a restart.
   * The Redis Cluster bus port, 10,000 higher, is also below that range.
   */
  static int findFreePort() {
    IOException lastFailure = null;
    for (int attempt = 0; attempt < 100; attempt++) {
      int port = ThreadLocalRandom.current().nextInt(12_000, 22_000);
      try (ServerSocket socket = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
        return socket.getLocalPort();
      } catch (IOException e) {
        lastFailure = e;
      }
    }
    throw new IllegalStateException(
        "No free loopback port in 12000-21999 after 100 attempts", lastFailure);
  }
}
