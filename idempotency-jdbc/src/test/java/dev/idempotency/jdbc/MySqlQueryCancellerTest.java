package dev.idempotency.jdbc;

import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

class MySqlQueryCancellerTest {

  @Test
  void failureAtTheConnectionLimitNamesCauseAndFix() throws SQLException {
    try (JdbcFixture fixture = new JdbcFixture(Vendor.MYSQL)) {
      JdbcTemplate jdbc = fixture.createJdbcTemplate();
      String user = "user_" + System.nanoTime();
      jdbc.execute("CREATE USER " + user + " WITH MAX_USER_CONNECTIONS 1");
      String database = jdbc.queryForObject("SELECT DATABASE()", String.class);
      jdbc.execute("GRANT ALL ON " + database + ".* TO " + user);
      DataSource dataSource = new DriverManagerDataSource(fixture.getUrl(), user, "");
      Connection connection = dataSource.getConnection();
      fixture.closeAfterTest(() -> connection.abort(Runnable::run));
      Statement statement = connection.createStatement();
      var _ = fixture.createExecutor().submit(() -> statement.execute("SELECT SLEEP(20)"));
      String selectRunning =
          "SELECT id FROM information_schema.processlist WHERE user = ? AND info LIKE '%SLEEP%'";
      await().until(() -> !jdbc.queryForList(selectRunning, user).isEmpty());
      MySqlQueryCanceller canceller =
          new MySqlQueryCanceller(
              new TableName(null, TableName.DEFAULT), dataSource::getConnection);

      assertThatThrownBy(() -> canceller.cancel(connection, statement))
          .hasMessageContainingAll(
              "exceeded the 'max_user_connections'", "idempotency.jdbc.lease-pool-size");
    }
  }
}
