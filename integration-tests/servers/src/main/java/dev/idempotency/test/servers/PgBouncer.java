package dev.idempotency.test.servers;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * PgBouncer in transaction mode, as a local process. It stops when closed or when the JVM exits. If
 * it is not installed, the test is skipped, or fails when {@code CI} is set.
 */
public final class PgBouncer implements AutoCloseable {

  private final int port = Server.findFreePort();
  private final Watchdog watchdog;
  private final Process process;

  private PgBouncer(Server postgres, int poolSize, List<String> extraSettings) throws IOException {
    Path executable =
        ServerExecutable.findExecutable(
            "PgBouncer", ServerExecutable.listPathCandidates("pgbouncer"));
    Path directory = Files.createTempDirectory("idempotency-pgbouncer-");
    watchdog = new Watchdog("KILL", directory);
    Path configFile = directory.resolve("pgbouncer.ini");
    Path logFile = directory.resolve("pgbouncer.log");
    Files.writeString(
        configFile,
        """
        [databases]
        * = host=%s port=%d user=postgres
        [pgbouncer]
        listen_addr = %s
        listen_port = %d
        unix_socket_dir =
        auth_type = any
        pool_mode = transaction
        default_pool_size = %d
        max_client_conn = 500
        ignore_startup_parameters = extra_float_digits
        %s
        """
            .formatted(
                postgres.host(),
                postgres.port(),
                Server.LOOPBACK,
                port,
                poolSize,
                String.join("\n", extraSettings)));
    List<String> command = new ArrayList<>(List.of(executable.toString()));
    if (ServerExecutable.RUNNING_AS_ROOT) {
      // PgBouncer refuses to run as root.
      Files.setPosixFilePermissions(directory, PosixFilePermissions.fromString("rwxr-xr-x"));
      command.add("--user=nobody");
    }
    command.add(configFile.toString());
    process =
        new ProcessBuilder(command)
            .redirectErrorStream(true)
            .redirectOutput(logFile.toFile())
            .start();
    watchdog.watch(Stream.of(process.toHandle()));
    Server.awaitCondition("PgBouncer starts")
        .until(() -> !process.isAlive() || Files.readString(logFile).contains("process up"));
    if (!process.isAlive()) {
      String log = Files.readString(logFile);
      close();
      throw new IllegalStateException("PgBouncer did not start:\n" + log);
    }
  }

  /**
   * Starts PgBouncer in front of every database of {@code postgres}.
   *
   * @param poolSize the maximum number of server connections per database
   * @param extraSettings lines for the {@code [pgbouncer]} section, such as {@code
   *     "query_wait_timeout = 5"}
   */
  public static PgBouncer start(Server postgres, int poolSize, String... extraSettings) {
    if (postgres.kind() != ServerKind.POSTGRESQL) {
      throw new IllegalArgumentException("postgres must be of kind POSTGRESQL, but is " + postgres);
    }
    try {
      return new PgBouncer(postgres, poolSize, List.of(extraSettings));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public int getPort() {
    return port;
  }

  /**
   * Returns the JDBC URL of {@code database} through PgBouncer. It disables named prepared
   * statements, which transaction mode does not support before PgBouncer 1.21.
   */
  public String getJdbcUrl(Database database) {
    return database.getJdbcUrl(port) + "&prepareThreshold=0";
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
    watchdog.watch(Stream.empty());
    watchdog.close();
  }
}
