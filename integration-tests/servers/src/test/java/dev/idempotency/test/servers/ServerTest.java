package dev.idempotency.test.servers;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.lang.ProcessBuilder.Redirect;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ServerTest {

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL", "MYSQL", "MARIADB"})
  void databaseTimesOutWhileSuspendedAndRecoversCommitsAfterKill(ServerKind kind)
      throws SQLException {
    try (Server server = Server.start(kind)) {
      Database database = server.createDatabase();
      try (Connection connection = database.connect();
          Statement statement = connection.createStatement()) {
        statement.execute("CREATE TABLE t (n INT)");
        statement.execute("INSERT INTO t VALUES (7)");
        connection.setNetworkTimeout(Runnable::run, 300);
        server.suspend();
        assertThatThrownBy(() -> statement.execute("SELECT 1")).isInstanceOf(SQLException.class);
        server.resume();
      }

      server.kill();
      assertThatThrownBy(database::connect).isInstanceOf(SQLException.class);
      server.restart();

      try (Connection connection = database.connect();
          ResultSet rows = connection.createStatement().executeQuery("SELECT n FROM t")) {
        assertThat(rows.next()).isTrue();
        assertThat(rows.getInt(1)).isEqualTo(7);
      }
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"REDIS", "REDIS_6", "VALKEY"})
  void redisRetainsDataAfterRestart(ServerKind kind) throws Exception {
    try (Server server = Server.start(kind, "--appendonly", "yes")) {
      assertThat(InlineRedisClient.execute(server.port(), "INCR n")).isEqualTo(":1");
      server.restart();
      assertThat(InlineRedisClient.execute(server.port(), "INCR n")).isEqualTo(":2");
    }
  }

  @Test
  void startupFailureIncludesServerLog() {
    Server.getShared(ServerKind.REDIS);
    assertThatThrownBy(() -> Server.start(ServerKind.REDIS, "--no-such-option", "1"))
        .hasMessageContaining("no-such-option");
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL", "REDIS"})
  void watchdogTerminatesSuspendedServerAfterJvmIsKilled(ServerKind kind) throws Exception {
    Server.getShared(kind);
    Process jvm =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-cp",
                System.getProperty("java.class.path"),
                SuspendedServerMain.class.getName(),
                kind.name())
            .redirectError(Redirect.DISCARD)
            .start();
    int port;
    try (Stream<String> lines = jvm.inputReader().lines()) {
      port = Integer.parseInt(lines.filter(l -> l.matches("[0-9]+")).findFirst().orElseThrow());
      new Socket(InetAddress.getLoopbackAddress(), port).close();
    } finally {
      jvm.destroyForcibly();
    }

    await()
        .atMost(Duration.ofMinutes(1))
        .untilAsserted(() ->
            assertThatThrownBy(() -> new Socket(InetAddress.getLoopbackAddress(), port).close())
                .isInstanceOf(ConnectException.class));
  }

  @Test
  void sharedServerRejectsKill() {
    assertThatThrownBy(Server.getShared(ServerKind.REDIS)::kill)
        .hasMessageContaining("Server.start");
  }

  static final class SuspendedServerMain {
    public static void main(String[] args) throws InterruptedException {
      Server server = Server.start(ServerKind.valueOf(args[0]));
      server.suspend();
      System.out.println(server.port());
      Thread.sleep(60_000);
    }
  }
}
