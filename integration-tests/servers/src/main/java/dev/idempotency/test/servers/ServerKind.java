package dev.idempotency.test.servers;

/** The servers that the stores and listeners are tested on. */
public enum ServerKind {
  POSTGRESQL,
  MYSQL,
  MARIADB,
  REDIS,
  /** Redis 6.2, the oldest version that the Redis store supports. */
  REDIS_6,
  VALKEY,
  RABBITMQ,
  /** A one-member replica set, which supports transactions. */
  MONGODB;

  /** Returns true for a relational database. */
  public boolean isDatabase() {
    return this == POSTGRESQL || this == MYSQL || this == MARIADB;
  }
}
