package dev.idempotency.scenarios;

import dev.idempotency.test.servers.Database;
import dev.idempotency.test.servers.FaultProxy;
import dev.idempotency.test.servers.Server;
import dev.idempotency.test.servers.ServerKind;
import java.util.stream.Stream;

/** A store configuration and the database that holds the business data. */
@SuppressWarnings("ImmutableEnumChecker") // Each constant starts its applications lazily.
enum StoreEnvironment {
  H2(null),
  POSTGRESQL(ServerKind.POSTGRESQL),
  MYSQL(ServerKind.MYSQL),
  MYSQL_AFFECTED_ROWS(ServerKind.MYSQL),
  MARIADB(ServerKind.MARIADB),
  REDIS(ServerKind.REDIS),
  LAYERED(ServerKind.POSTGRESQL),
  MONGODB(ServerKind.MONGODB),
  /** Synchronous calls are leased on this store. Their business data is in H2, as with Redis. */
  R2DBC(ServerKind.POSTGRESQL),
  MEMORY(null);

  private final ServerKind kind;
  private Database database;
  private String mongoUri;
  private TestApplication firstApp;
  private TestApplication secondApp;

  StoreEnvironment(ServerKind kind) {
    this.kind = kind;
  }

  static Stream<StoreEnvironment> getJdbcEnvironments() {
    return Stream.of(H2, POSTGRESQL, MYSQL, MARIADB);
  }

  static Stream<StoreEnvironment> getServerEnvironments() {
    return Stream.of(POSTGRESQL, MYSQL, MARIADB, REDIS, MONGODB, R2DBC);
  }

  static Stream<StoreEnvironment> getTransactionalEnvironments() {
    return Stream.concat(getJdbcEnvironments(), Stream.of(MONGODB));
  }

  boolean usesTransactionalStore() {
    return this != REDIS && this != R2DBC && this != MEMORY;
  }

  Server getServer() {
    return Server.getShared(kind);
  }

  /** Returns the application instance that all tests share. */
  TestApplication getApp() {
    if (firstApp == null) {
      firstApp = builder().start();
    }
    return firstApp;
  }

  /**
   * Returns a second instance on the same store. For {@code MEMORY}, returns the first instance.
   */
  TestApplication getSecondApp() {
    if (secondApp == null) {
      secondApp = this == MEMORY ? getApp() : builder().start();
    }
    return secondApp;
  }

  TestApplication.Builder builder() {
    return builder(kind == null ? 0 : getServer().port());
  }

  TestApplication.Builder builder(FaultProxy proxy) {
    return builder(proxy.port());
  }

  private TestApplication.Builder builder(int port) {
    TestApplication.Builder app =
        new TestApplication.Builder().with("idempotency.jdbc.initialize-schema=always");
    boolean usesDatabase = kind != null && kind.isDatabase();
    if (usesDatabase && database == null) {
      database = getServer().createDatabase();
    }
    if (usesDatabase && this != R2DBC) {
      app.with(
          "spring.datasource.url="
              + database.getJdbcUrl(port)
              + (this == MYSQL_AFFECTED_ROWS ? "&useAffectedRows=true" : ""),
          "spring.datasource.username=" + database.getUsername(),
          "spring.datasource.password=" + database.getPassword());
    } else {
      app.with("spring.datasource.url=jdbc:h2:mem:" + name() + ";DB_CLOSE_DELAY=-1");
    }
    if (this == REDIS) {
      app.with("spring.data.redis.host=" + getServer().host(), "spring.data.redis.port=" + port);
      app.with("idempotency.redis.allow-data-loss=true"); // The shared server has no AOF.
    }
    if (this == LAYERED) {
      Server redis = Server.getShared(ServerKind.REDIS);
      app.with("spring.data.redis.host=" + redis.host(), "spring.data.redis.port=" + redis.port());
    }
    if (this == R2DBC) {
      app.withR2dbcStore(database.withPort(port).getR2dbcUrl());
    }
    if (this == MONGODB) {
      if (mongoUri == null) {
        mongoUri = getServer().createMongoUri();
      }
      app.withMongo(mongoUri.replace(":" + getServer().port(), ":" + port));
      app.with("idempotency.store-timeout=20s");
    }
    boolean usesJdbcStore = usesTransactionalStore() && this != LAYERED && this != MONGODB;
    return app.with("idempotency.store=" + (usesJdbcStore ? "jdbc" : name()));
  }
}
