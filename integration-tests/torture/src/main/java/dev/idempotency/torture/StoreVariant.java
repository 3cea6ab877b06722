package dev.idempotency.torture;

import dev.idempotency.test.servers.ServerKind;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** A store and the servers that it and the ledger require. */
enum StoreVariant {
  MYSQL("jdbc", ServerKind.MYSQL),
  MARIADB("jdbc", ServerKind.MARIADB),
  POSTGRESQL("jdbc", ServerKind.POSTGRESQL),
  R2DBC_MYSQL("r2dbc", ServerKind.MYSQL),
  R2DBC_MARIADB("r2dbc", ServerKind.MARIADB),
  R2DBC_POSTGRESQL("r2dbc", ServerKind.POSTGRESQL),
  REDIS("redis", ServerKind.POSTGRESQL),
  REDIS_CLUSTER("redis", ServerKind.POSTGRESQL),
  /** Has its ledger on MongoDB too. The application's DataSource is unused. */
  MONGODB("mongodb", ServerKind.POSTGRESQL),
  LAYERED("layered", ServerKind.POSTGRESQL);

  final String store;

  /** The server that holds the ledger. */
  final ServerKind database;

  StoreVariant(String store, ServerKind database) {
    this.store = store;
    this.database = database;
  }

  static StoreVariant parse(String name) {
    return Stream.of(values())
        .filter(variant -> variant.toString().equalsIgnoreCase(name.strip()))
        .findFirst()
        .orElseThrow(() ->
            new IllegalArgumentException(
                "Unknown server '%s' in SERVERS. Use one of %s."
                    .formatted(name, List.of(values()))));
  }

  /** Returns the name that {@code SERVERS} uses. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  boolean usesTable() {
    return isTransactional() && this != MONGODB;
  }

  boolean isReactive() {
    return store.equals("r2dbc");
  }

  boolean isTransactional() {
    return !store.equals("redis");
  }
}
