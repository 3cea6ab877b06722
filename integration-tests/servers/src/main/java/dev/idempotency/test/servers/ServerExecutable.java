package dev.idempotency.test.servers;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.opentest4j.TestAbortedException;

/** A server's installed executable, and its command lines. */
record ServerExecutable(ServerKind kind, Path path) {

  /** The directory into which {@code scripts/install-servers} installs conda-forge packages. */
  static final Path CACHE_DIRECTORY =
      Path.of(
          System.getenv().getOrDefault("HOME", System.getProperty("user.home")),
          ".cache",
          "idempotency-test-servers");

  /**
   * Starts a dedicated {@code epmd} that exits with the node, because Erlang's default one is a
   * daemon. With {@code RUNNING_UNDER_SYSTEMD}, RabbitMQ's script execs the node instead of
   * forking.
   */
  private static final String RABBITMQ =
      """
      export HOME="$1" RABBITMQ_MNESIA_BASE="$1" RABBITMQ_CONF_ENV_FILE="$1/none" \\
        RABBITMQ_CONFIG_FILE="$1/none" RABBITMQ_ENABLED_PLUGINS_FILE="$1/none" RABBITMQ_LOGS=- \\
        RABBITMQ_NODENAME=test@localhost RABBITMQ_NODE_IP_ADDRESS=127.0.0.1 RABBITMQ_NODE_PORT=$2 \\
        RABBITMQ_DIST_PORT=$(($2 - 10000)) ERL_EPMD_PORT=$(($2 + 10000)) RUNNING_UNDER_SYSTEMD=true \\
        ERL_FLAGS='-start_epmd false +sbwt none -kernel inet_dist_use_interface {127,0,0,1}'
      shift 2
      setpriv --pdeathsig KILL epmd -address 127.0.0.1 &
      exec "$0" "$@"
      """;

  static final boolean RUNNING_AS_ROOT = System.getProperty("user.name").equals("root");

  /** Searches the same paths as {@code scripts/install-servers}. */
  static ServerExecutable of(ServerKind kind) {
    Stream<Path> candidates =
        switch (kind) {
          case POSTGRESQL ->
              Stream.concat(
                  IntStream.iterate(30, version -> version >= 12, version -> version - 1)
                      .mapToObj(v -> Path.of("/usr/lib/postgresql/" + v + "/bin/postgres")),
                  listPathCandidates("postgres"));
          // Not from the PATH: Debian's mysqld is MariaDB.
          case MYSQL -> Stream.of(CACHE_DIRECTORY.resolve("mysql/bin/mysqld"));
          case MARIADB -> listPathCandidates("mariadbd");
          case REDIS -> listPathCandidates("redis-server");
          case REDIS_6 -> Stream.of(CACHE_DIRECTORY.resolve("redis-6.2/bin/redis-server"));
          case VALKEY -> Stream.of(CACHE_DIRECTORY.resolve("valkey/bin/valkey-server"));
          // Debian's script on the PATH would switch to the system service's user and directories.
          case RABBITMQ ->
              Stream.concat(
                  Stream.of(Path.of("/usr/lib/rabbitmq/bin/rabbitmq-server")),
                  listPathCandidates("rabbitmq-server"));
          case MONGODB ->
              Stream.concat(
                  Stream.of(CACHE_DIRECTORY.resolve("mongodb/bin/mongod")),
                  listPathCandidates("mongod"));
        };
    return new ServerExecutable(kind, findExecutable(kind.name(), candidates));
  }

  /** Returns the first executable candidate. Without one, skips the test, or fails it in CI. */
  static Path findExecutable(String serverName, Stream<Path> candidates) {
    return candidates
        .filter(Files::isExecutable)
        .findFirst()
        .orElseThrow(() -> createNotInstalledException(serverName));
  }

  /** Whether the server runs as the user {@code nobody}, since it refuses to run as root. */
  boolean runsAsNobody() {
    return RUNNING_AS_ROOT && kind == ServerKind.POSTGRESQL;
  }

  /**
   * Returns the signal for an immediate shutdown. PostgreSQL needs SIGQUIT to terminate its child
   * processes and release its shared memory.
   */
  String getImmediateShutdownSignal() {
    return kind == ServerKind.POSTGRESQL ? "QUIT" : "KILL";
  }

  /** Returns the command that initializes {@code dataDirectory}. Relational databases only. */
  List<String> getInitializeCommand(Path dataDirectory) {
    String datadir = "--datadir=" + dataDirectory;
    return switch (kind) {
      case POSTGRESQL ->
          buildCommand(
              path.resolveSibling("initdb"),
              "--username=postgres --auth=trust --encoding=UTF8 --locale=C --no-sync",
              "--pgdata=" + dataDirectory);
      case MYSQL -> buildCommand(path, "--no-defaults --initialize-insecure", datadir);
      case MARIADB ->
          buildCommand(
              findExecutable(kind.name(), listPathCandidates("mariadb-install-db")),
              "--no-defaults --skip-test-db --auth-root-authentication-method=normal"
                  + " --innodb-log-file-size=32M",
              datadir);
      case REDIS, REDIS_6, VALKEY, RABBITMQ, MONGODB ->
          throw new IllegalStateException(kind + " has no initialization command");
    };
  }

  /** Returns the command that starts the server on the loopback address and {@code port}. */
  List<String> getServeCommand(Path dataDirectory, int port) {
    String innoDbOptions =
        "--no-defaults --bind-address=127.0.0.1 --socket=server.sock --max-connections=300"
            + " --character-set-server=utf8mb4 --port="
            + port
            + (RUNNING_AS_ROOT ? " --user=root" : "");
    return switch (kind) {
      case POSTGRESQL ->
          buildCommand(
              path,
              "-h 127.0.0.1 -c unix_socket_directories= -c max_connections=300 -p " + port,
              "-D" + dataDirectory);
      case MYSQL ->
          buildCommand(path, innoDbOptions + " --mysqlx=OFF", "--datadir=" + dataDirectory);
      case MARIADB ->
          buildCommand(
              path, innoDbOptions + " --innodb-log-file-size=32M", "--datadir=" + dataDirectory);
      case REDIS, REDIS_6, VALKEY ->
          buildCommand(
              path, "--bind 127.0.0.1 --port " + port + " --dir", dataDirectory.toString());
      case RABBITMQ ->
          List.of("sh", "-c", RABBITMQ, path.toString(), dataDirectory.toString(), "" + port);
      case MONGODB ->
          buildCommand(
              path,
              MongoReplicaSet.OPTIONS + " --bind_ip 127.0.0.1 --nounixsocket --port " + port,
              "--dbpath=" + dataDirectory);
    };
  }

  private List<String> buildCommand(Path program, String options, String directoryArgument) {
    List<String> command = new ArrayList<>();
    if (runsAsNobody()) {
      command.addAll(List.of("setpriv", "--reuid=nobody", "--regid=65534", "--clear-groups"));
    }
    command.add(program.toString());
    command.addAll(List.of(options.split(" ")));
    command.add(directoryArgument);
    return command;
  }

  static Stream<Path> listPathCandidates(String name) {
    String searchPath = System.getenv("PATH") + File.pathSeparator + "/usr/sbin";
    return Stream.of(searchPath.split(File.pathSeparator))
        .map(directory -> Path.of(directory, name));
  }

  private static RuntimeException createNotInstalledException(String serverName) {
    String message = serverName + " is not installed. Run scripts/install-servers.";
    return System.getenv().getOrDefault("CI", "").isEmpty()
        ? new TestAbortedException(message)
        : new IllegalStateException(message);
  }
}
