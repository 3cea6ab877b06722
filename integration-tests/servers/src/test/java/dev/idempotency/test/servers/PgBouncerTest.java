package dev.idempotency.test.servers;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import org.junit.jupiter.api.Test;

class PgBouncerTest {

  @Test
  void clientsShareOneServerSessionWhenPoolSizeIsOne() throws SQLException {
    Server postgres = Server.getShared(ServerKind.POSTGRESQL);
    Database database = postgres.createDatabase();
    try (PgBouncer pgBouncer = PgBouncer.start(postgres, 1);
        Connection first = openConnection(pgBouncer, database);
        Connection second = openConnection(pgBouncer, database)) {
      assertThat(getBackendPid(first)).isEqualTo(getBackendPid(second));
    }
  }

  private static Connection openConnection(PgBouncer pgBouncer, Database database)
      throws SQLException {
    return DriverManager.getConnection(
        pgBouncer.getJdbcUrl(database), database.getUsername(), database.getPassword());
  }

  private static int getBackendPid(Connection connection) throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet rows = statement.executeQuery("SELECT pg_backend_pid()")) {
      rows.next();
      return rows.getInt(1);
    }
  }
}
