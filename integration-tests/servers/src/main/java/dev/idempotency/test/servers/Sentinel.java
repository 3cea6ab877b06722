package dev.idempotency.test.servers;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** A Redis Sentinel as a local process. It stops when closed or when the JVM exits. */
public final class Sentinel implements AutoCloseable {

  /** The name of the monitored primary. */
  public static final String PRIMARY = "primary";

  private final int port;
  private final Watchdog watchdog;
  private final Process process;

  private Sentinel(Server primary, int quorum) throws IOException {
    try (ServerSocket portProbe = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      port = portProbe.getLocalPort();
    }
    String executable = ServerExecutable.of(primary.kind()).path().toString();
    Path directory = Files.createTempDirectory("idempotency-sentinel-");
    watchdog = new Watchdog("KILL", directory);
    Path configFile = directory.resolve("sentinel.conf");
    Path logFile = directory.resolve("sentinel.log");
    Files.writeString(
        configFile,
        """
        bind %2$s
        port %3$d
        sentinel monitor %1$s %4$s %5$d %6$d
        sentinel down-after-milliseconds %1$s 2000
        sentinel failover-timeout %1$s 4000
        """
            .formatted(PRIMARY, host(), port, primary.host(), primary.port(), quorum));
    process =
        new ProcessBuilder(executable, configFile.toString(), "--sentinel")
            .directory(directory.toFile())
            .redirectErrorStream(true)
            .redirectOutput(logFile.toFile())
            .start();
    watchdog.watch(Stream.of(process.toHandle()));
    Server.awaitCondition("Sentinel starts")
        .until(() -> !process.isAlive() || Files.readString(logFile).contains("+monitor"));
    if (!process.isAlive()) {
      String log = Files.readString(logFile);
      close();
      throw new IllegalStateException("Sentinel did not start:\n" + log);
    }
  }

  /** Starts a Sentinel that monitors {@code primary}, with {@code down-after-milliseconds} 2000. */
  public static Sentinel startMonitoring(Server primary, int quorum) {
    try {
      return new Sentinel(primary, quorum);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public String host() {
    return Server.LOOPBACK;
  }

  public int port() {
    return port;
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
    watchdog.watch(Stream.empty());
    watchdog.close();
  }
}
