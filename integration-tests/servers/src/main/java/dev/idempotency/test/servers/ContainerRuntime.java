package dev.idempotency.test.servers;

import com.github.dockerjava.api.DockerClient;
import com.github.dockerjava.api.command.InspectContainerResponse.ContainerState;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.testcontainers.DockerClientFactory;
import org.testcontainers.containers.GenericContainer;

/** A server in a container, on a fixed loopback port so that it survives a restart. */
final class ContainerRuntime implements ServerRuntime {

  private final GenericContainer<?> container;

  ContainerRuntime(ServerKind kind, int port, List<String> options) {
    Image image = Image.of(kind);
    List<String> command = new ArrayList<>(List.of(image.command().split(" ")));
    command.addAll(options);
    container = new GenericContainer<>(image.name());
    container.addEnv("POSTGRES_HOST_AUTH_METHOD", "trust");
    container.addEnv("MYSQL_ALLOW_EMPTY_PASSWORD", "yes");
    container.setCommand(command.toArray(String[]::new));
    container.addExposedPort(image.port());
    container.setPortBindings(List.of(Server.LOOPBACK + ":" + port + ":" + image.port()));
  }

  /** Uses the same conditions as {@code scripts/install-servers}. */
  static boolean isAvailable() {
    return !"local".equals(System.getenv("TEST_SERVERS"))
        && (System.getenv("DOCKER_HOST") != null || Files.exists(Path.of("/var/run/docker.sock")))
        && DockerClientFactory.instance().isDockerAvailable();
  }

  @Override
  public String getHost() {
    return Server.LOOPBACK;
  }

  @Override
  public void launch() {
    if (container.getContainerId() == null) {
      container.start();
    } else {
      getDockerClient().startContainerCmd(container.getContainerId()).exec();
    }
  }

  @Override
  public boolean isRunning() {
    return container.isRunning();
  }

  @Override
  public void sendSignal(String name) {
    getDockerClient().killContainerCmd(container.getContainerId()).withSignal(name).exec();
  }

  @Override
  public void kill() {
    sendSignal("KILL");
  }

  @Override
  public void suspend() {
    getDockerClient().pauseContainerCmd(container.getContainerId()).exec();
  }

  @Override
  public void resume() {
    ContainerState state = container.getCurrentContainerInfo().getState();
    if (Boolean.TRUE.equals(state.getPaused())) {
      getDockerClient().unpauseContainerCmd(container.getContainerId()).exec();
    }
  }

  @Override
  public String readLog() {
    return container.getLogs();
  }

  @Override
  public void close() {
    container.stop();
  }

  private DockerClient getDockerClient() {
    return container.getDockerClient();
  }

  private record Image(String name, int port, String command) {

    static Image of(ServerKind kind) {
      return switch (kind) {
        case POSTGRESQL -> new Image("postgres:15", 5432, "postgres -c max_connections=300");
        case MYSQL -> new Image("mysql:9.6", 3306, "mysqld --max-connections=300");
        case MARIADB -> new Image("mariadb:10.11", 3306, "mariadbd --max-connections=300");
        case REDIS -> new Image("redis:7.0", 6379, "redis-server");
        case REDIS_6 -> new Image("redis:6.2", 6379, "redis-server");
        case VALKEY -> new Image("valkey/valkey:9", 6379, "valkey-server");
        case RABBITMQ -> new Image("rabbitmq:3.10", 5672, "rabbitmq-server");
        case MONGODB ->
            new Image("mongo:8", 27017, "mongod --bind_ip_all " + MongoReplicaSet.OPTIONS);
      };
    }
  }
}
