package dev.idempotency.test.servers;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.Locale;

/**
 * A database, accessed as the superuser and without TLS so that a proxy can inspect the traffic.
 */
public record Database(ServerKind kind, String host, int port, String name) {

  /**
   * Returns the JDBC URL. It always has a query string, so append a parameter with {@code
   * &name=value}.
   */
  public String getJdbcUrl() {
    String address = "//" + host + ":" + port + "/" + name;
    return switch (kind) {
      case POSTGRESQL -> "jdbc:postgresql:" + address + "?sslmode=disable";
      case MYSQL -> "jdbc:mysql:" + address + "?sslMode=DISABLED&allowPublicKeyRetrieval=true";
      case MARIADB -> "jdbc:mariadb:" + address + "?sslMode=disable";
      case REDIS, REDIS_6, VALKEY, RABBITMQ, MONGODB ->
          throw new IllegalStateException(kind + " has no JDBC URL");
    };
  }

  /** Returns the JDBC URL through another loopback port, such as a {@link FaultProxy}'s. */
  public String getJdbcUrl(int loopbackPort) {
    return withPort(loopbackPort).getJdbcUrl();
  }

  /** Returns the R2DBC URL, which includes the user. */
  public String getR2dbcUrl() {
    return "r2dbc:%s://%s@%s:%d/%s?sslMode=%s"
        .formatted(
            kind.name().toLowerCase(Locale.ROOT),
            getUsername(),
            host,
            port,
            name,
            kind == ServerKind.MYSQL ? "disabled" : "disable");
  }

  /** Returns this database as accessed through another loopback port. */
  public Database withPort(int loopbackPort) {
    return new Database(kind, Server.LOOPBACK, loopbackPort, name);
  }

  public String getUsername() {
    return kind == ServerKind.POSTGRESQL ? "postgres" : "root";
  }

  public String getPassword() {
    return "";
  }

  /** Opens an unpooled connection. */
  public Connection connect() throws SQLException {
    return DriverManager.getConnection(getJdbcUrl(), getUsername(), getPassword());
  }
}
