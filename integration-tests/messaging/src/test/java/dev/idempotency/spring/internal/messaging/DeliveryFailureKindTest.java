package dev.idempotency.spring.internal.messaging;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.test.servers.Database;
import dev.idempotency.test.servers.FaultProxy;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Classifies the exceptions of real JDBC drivers. */
class DeliveryFailureKindTest {

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL", "MYSQL", "MARIADB"})
  void triggerErrorDoesNotRequireRedelivery(ServerKind kind) throws SQLException {
    String failingSql =
        kind == ServerKind.POSTGRESQL
            ? "DO 'BEGIN RAISE EXCEPTION ''overdrawn''; END'"
            : "SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'overdrawn'";
    try (Connection connection = Server.getShared(kind).createDatabase().connect();
        Statement statement = connection.createStatement()) {
      assertThatThrownBy(() -> statement.execute(failingSql))
          .hasMessageContaining("overdrawn")
          .matches(failure -> !DeliveryFailureKind.requiresRedelivery(failure));
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL", "MYSQL", "MARIADB"})
  void lostConnectionRequiresRedelivery(ServerKind kind) throws SQLException {
    Database database = Server.getShared(kind).createDatabase();
    FaultProxy proxy = FaultProxy.start(Server.getShared(kind));
    try (Connection connection = database.withPort(proxy.port()).connect()) {
      Statement statement = connection.createStatement();
      proxy.close();

      assertThatThrownBy(() -> statement.execute("SELECT 1"))
          .matches(DeliveryFailureKind::requiresRedelivery);
    }
  }
}
