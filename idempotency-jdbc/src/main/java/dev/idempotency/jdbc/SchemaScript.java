package dev.idempotency.jdbc;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.regex.Pattern;
import org.springframework.core.io.ClassPathResource;

/** A DDL resource in this package. Each statement ends with a semicolon at the end of a line. */
record SchemaScript(String fileName) implements TableDefinition {

  private static final Pattern STATEMENT_END = Pattern.compile(";\\s*\\R");

  @Override
  public void createTable(Connection connection, TableName table) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      for (String sql : STATEMENT_END.splitAsStream(loadScript(table)).toList()) {
        statement.execute(sql);
      }
    }
  }

  @Override
  public String describeSource() {
    return getLocation() + " in the idempotency-jdbc jar";
  }

  private String getLocation() {
    return "dev/idempotency/jdbc/" + fileName;
  }

  private String loadScript(TableName table) {
    try {
      return new ClassPathResource(getLocation(), SchemaScript.class.getClassLoader())
          .getContentAsString(UTF_8)
          .replaceAll("(?m)^--.*\\R", "") // Druid's SQL firewall refuses comments.
          .replaceAll(TableName.DEFAULT + "\\b", table.toString())
          .replaceAll("(?<=INDEX |INDEX IF NOT EXISTS )" + TableName.DEFAULT, table.name());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
