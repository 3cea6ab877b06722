package dev.idempotency.compatibility;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.idempotency.test.servers.Database;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.io.IOException;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;
import java.util.UUID;
import org.springframework.core.io.ClassPathResource;

/** The JDBC store. A dump is an SQL script with the schema and the rows. */
record DumpableTable(String product, String url, String user) implements DumpableStore {

  static DumpableTable createH2() {
    return new DumpableTable("h2", "jdbc:h2:mem:" + UUID.randomUUID() + ";DB_CLOSE_DELAY=-1", "sa");
  }

  static DumpableTable create(ServerKind kind) {
    Database database = Server.getShared(kind).createDatabase();
    return new DumpableTable(
        kind.name().toLowerCase(Locale.ROOT), database.getJdbcUrl(), database.getUsername());
  }

  @Override
  public String getFileName() {
    return product + ".sql";
  }

  @Override
  public List<String> getProperties() {
    return List.of(
        "idempotency.store=jdbc",
        "spring.datasource.url=" + url,
        "spring.datasource.username=" + user);
  }

  @Override
  public void createSchema() throws IOException, SQLException {
    executeScript(readSchema());
  }

  @Override
  public String dump() throws IOException, SQLException {
    try (Connection connection = DriverManager.getConnection(url, user, "");
        Statement statement = connection.createStatement();
        ResultSet rows =
            statement.executeQuery(
                "SELECT * FROM idempotency_record ORDER BY operation, scope, idempotency_key")) {
      StringJoiner script =
          new StringJoiner(
              ",\n", readSchema() + "\nINSERT INTO idempotency_record VALUES\n", ";\n");
      while (rows.next()) {
        StringJoiner row = new StringJoiner(", ", "(", ")");
        for (int column = 1; column <= rows.getMetaData().getColumnCount(); column++) {
          row.add(formatLiteral(rows, column));
        }
        script.add(row.toString());
      }
      return script.toString();
    }
  }

  @Override
  public void load(String dump) throws SQLException {
    executeScript(dump);
    // Two days exceed any difference between the session's time zone and UTC.
    executeScript(
        "UPDATE idempotency_record SET expires_at = CURRENT_TIMESTAMP + INTERVAL '2' DAY WHERE expires_at IS NOT NULL");
  }

  @Override
  public void close() {}

  private String readSchema() throws IOException {
    String dialect = product.equals("mariadb") ? "mysql" : product;
    return new ClassPathResource("dev/idempotency/jdbc/schema-" + dialect + ".sql")
        .getContentAsString(UTF_8)
        .replaceAll("(?m)^--.*\n", "");
  }

  private String formatLiteral(ResultSet rows, int column) throws SQLException {
    return switch (rows.getObject(column)) {
      case null -> "NULL";
      case Number number -> number.toString();
      case byte[] _, java.sql.Blob _ ->
          (product.equals("postgresql") ? "'\\x" : "X'")
              + HexFormat.of().formatHex(rows.getBytes(column))
              + "'";
      default -> "'" + rows.getString(column).replace("'", "''") + "'";
    };
  }

  private void executeScript(String script) throws SQLException {
    try (Connection connection = DriverManager.getConnection(url, user, "");
        Statement statement = connection.createStatement()) {
      for (String sql : script.split(";\n", -1)) {
        if (!sql.isBlank()) {
          statement.execute(sql);
        }
      }
    }
  }
}
