package dev.idempotency.jdbc;

import dev.idempotency.test.servers.ServerKind;
import java.util.Locale;

/** The databases under test. */
enum Vendor {
  H2,
  POSTGRESQL,
  MYSQL,
  MARIADB;

  ServerKind getServerKind() {
    return ServerKind.valueOf(name());
  }

  /** Returns the vendor's part of the SQL file names. */
  String getScriptName() {
    return isInnoDb() ? "mysql" : name().toLowerCase(Locale.ROOT);
  }

  boolean isInnoDb() {
    return this == MYSQL || this == MARIADB;
  }
}
