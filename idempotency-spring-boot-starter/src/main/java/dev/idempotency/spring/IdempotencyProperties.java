package dev.idempotency.spring;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.internal.execution.IdempotencyLimits;
import dev.idempotency.spring.internal.options.OptionParser;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.NestedConfigurationProperty;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * The {@code idempotency} properties. An unknown property fails the start-up.
 *
 * @param store Default store: jdbc, r2dbc, redis, mongodb, layered, memory, or the name of a store
 *     bean. Optional if only one store is available.
 * @param ttl Retention time of an outcome after its call completes, or "never" for no expiry.
 * @param lease Time after its last renewal at which the claim of a running call expires.
 * @param maxWait Maximum time that a duplicate waits for the call in progress.
 * @param storeTimeout Timeout of a store request.
 * @param trustedPackages Packages, with their subpackages, whose classes a result may hold where
 *     its declared type is Object, a raw type or a wildcard. If unset, the auto-configuration
 *     packages.
 * @param operations Overrides by operation name: ttl, lease, max-wait, store, on-store-failure,
 *     on-uncertain, stored-statuses and allow-eviction. They take precedence over the annotation.
 */
@ConfigurationProperties(prefix = "idempotency", ignoreUnknownFields = false)
public record IdempotencyProperties(
    @Nullable String store,
    @DefaultValue("24h") String ttl,
    @DefaultValue("30s") String lease,
    @DefaultValue("10s") String maxWait,
    @DefaultValue("5s") String storeTimeout,
    @Nullable List<String> trustedPackages,
    @DefaultValue Map<String, String> operations,
    @DefaultValue Jdbc jdbc,
    @DefaultValue R2dbc r2dbc,
    @DefaultValue Redis redis,
    @DefaultValue Mongodb mongodb,
    @DefaultValue Memory memory,
    @DefaultValue LocalCache localCache,
    @DefaultValue Encryption encryption,
    @DefaultValue @NestedConfigurationProperty HttpProperties http,
    @DefaultValue Limits limits) {

  Duration timeout() {
    Duration timeout = OptionParser.parseDuration("idempotency.store-timeout", storeTimeout);
    if (timeout.compareTo(Duration.ofMillis(1)) < 0 || timeout.compareTo(Duration.ofHours(1)) > 0) {
      throw new IdempotencyConfigurationException(
          "idempotency.store-timeout is %s.".formatted(storeTimeout), "Set it between 1ms and 1h.");
    }
    return timeout;
  }

  /** The behavior of a call whose claim fails because of the store. */
  public enum OnStoreFailure {
    /** The call throws, and the method is not invoked. */
    FAIL,
    /** The method is invoked without a claim, so it may take effect twice. */
    PROCEED
  }

  /**
   * The JDBC store.
   *
   * @param tableName Name of the record table, optionally qualified by its schema. If it is set
   *     explicitly, applications with different names may share the table.
   * @param initializeSchema When to create the table if it is missing.
   * @param dataSource Name of the DataSource bean that holds the table. If unset, the primary one.
   * @param leaseDataSource Name of a plain DataSource bean for leased calls. If unset, a small pool
   *     is derived from the application's.
   * @param purgeInterval How often expired records are deleted.
   * @param routing Whether the calling thread can determine the database, schema or user of the
   *     DataSource's connections. If unset, every DataSource other than a known pool counts as
   *     routing.
   * @param excludedRoutes Lookup keys of the routes whose table is not created, validated or
   *     purged.
   * @param leasePoolSize Maximum number of connections for leased calls, including one that is
   *     reserved for renewals.
   * @param allowDataLoss Whether operations with onUncertain=HOLD may use a database that loses
   *     commits in a crash.
   */
  public record Jdbc(
      @DefaultValue("idempotency_record") String tableName,
      @DefaultValue("embedded") InitializeSchema initializeSchema,
      @Nullable String dataSource,
      @Nullable String leaseDataSource,
      @DefaultValue("1m") String purgeInterval,
      @Nullable Boolean routing,
      @DefaultValue List<String> excludedRoutes,
      @DefaultValue("12") int leasePoolSize,
      @DefaultValue("false") boolean allowDataLoss) {}

  /**
   * The R2DBC store.
   *
   * @param tableName Name of the record table, optionally qualified by its schema. If it is set
   *     explicitly, applications with different names may share the table.
   * @param initializeSchema When to create the table if it is missing. No supported database is
   *     embedded.
   * @param connectionFactory Name of the ConnectionFactory bean that holds the table. If unset, the
   *     primary one.
   * @param purgeInterval How often expired records are deleted.
   * @param leasePoolSize Maximum number of connections for leased calls, including one that is
   *     reserved for renewals.
   * @param allowDataLoss Whether operations with onUncertain=HOLD may use a database that loses
   *     commits in a crash.
   */
  public record R2dbc(
      @DefaultValue("idempotency_record") String tableName,
      @DefaultValue("never") InitializeSchema initializeSchema,
      @Nullable String connectionFactory,
      @DefaultValue("1m") String purgeInterval,
      @DefaultValue("12") int leasePoolSize,
      @DefaultValue("false") boolean allowDataLoss) {}

  /** When the record table is created. */
  public enum InitializeSchema {
    /** On any database. */
    ALWAYS,
    /** Only on an embedded database. */
    EMBEDDED,
    /** Never; a migration creates it. */
    NEVER
  }

  /**
   * The Redis store.
   *
   * @param keyPrefix Prefix of the Redis keys. If it is set explicitly, applications with different
   *     names may share records.
   * @param allowEviction Whether to start although Redis may evict live records, which allows a
   *     second execution.
   * @param minReplicas Number of replicas that must acknowledge a claim before its method runs.
   * @param allowDataLoss Whether operations with onUncertain=HOLD may use a server without an
   *     append-only file and appendfsync always, which allows a second execution after a crash.
   * @param routing Set to false to declare that a custom RedisConnectionFactory connects to the
   *     same keyspace on every thread. Routing factories are not supported.
   */
  public record Redis(
      @DefaultValue("idempotency:") String keyPrefix,
      @DefaultValue("false") boolean allowEviction,
      @DefaultValue("0") int minReplicas,
      @DefaultValue("false") boolean allowDataLoss,
      @Nullable Boolean routing) {

    /** Rejects {@code routing=true}, which the store cannot honor. */
    public Redis {
      if (Boolean.TRUE.equals(routing)) {
        throw new IdempotencyConfigurationException(
            "idempotency.redis.routing is true, but the Redis store uses one keyspace for all threads.",
            "Define a RedisStore bean on a non-routing RedisConnectionFactory and a TenantResolver bean, and remove the property.");
      }
    }

    boolean isDeclaredNonRouting() {
      return Boolean.FALSE.equals(routing);
    }
  }

  /**
   * The MongoDB store.
   *
   * @param collectionName Name of the record collection. If it is set explicitly, applications with
   *     different names may share the collection.
   * @param routing Whether the calling thread can determine the database of the
   *     MongoDatabaseFactory, which requires a TenantResolver bean. If unset, every custom factory
   *     counts as routing.
   */
  public record Mongodb(
      @DefaultValue("idempotency_record") String collectionName, @Nullable Boolean routing) {}

  /**
   * The memory store.
   *
   * @param maxRecords Number of live records at which new keys are rejected.
   * @param maxSize Total size of the stored outcomes at which new keys are rejected.
   */
  public record Memory(
      @DefaultValue("100000") int maxRecords, @DefaultValue("64MB") String maxSize) {}

  /**
   * The in-process cache of completed records. Requires Caffeine.
   *
   * @param enabled Whether replays are served from the heap.
   * @param maxSize Maximum size of the cache of each store.
   * @param ttl Time to live of a cache entry. A record that another instance has deleted may be
   *     replayed for this long.
   */
  public record LocalCache(
      @DefaultValue("false") boolean enabled,
      @DefaultValue("32MB") String maxSize,
      @DefaultValue("10s") String ttl) {}

  /**
   * Encryption of stored outcomes. Requires Tink.
   *
   * @param activeKey Name of the key that new outcomes are encrypted with, or "none" to decrypt
   *     only.
   * @param keys Keys by name, each 256 bits in Base64. Keep an old key until its records have
   *     expired.
   */
  public record Encryption(@Nullable String activeKey, @DefaultValue Map<String, String> keys) {

    /** Lists only the key names, so that no secret is logged. */
    @Override
    public String toString() {
      return "Encryption" + keys.keySet();
    }
  }

  /**
   * The limits of a call.
   *
   * @param maxKeyLength Maximum number of characters in a key or a scope, up to 255.
   * @param maxResultSize Maximum size of a stored outcome.
   * @param maxDepth Maximum nesting depth of the arguments.
   * @param maxWaiters Maximum number of waiting duplicates per key and JVM.
   */
  public record Limits(
      @DefaultValue("255") int maxKeyLength,
      @DefaultValue("4MB") String maxResultSize,
      @DefaultValue("200") int maxDepth,
      @DefaultValue("64") int maxWaiters) {

    IdempotencyLimits toLimits() {
      long bytes = OptionParser.parseBytes("idempotency.limits.max-result-size", maxResultSize);
      int resultBytes = (int) Math.min(bytes, Integer.MAX_VALUE);
      return new IdempotencyLimits(maxKeyLength, resultBytes, maxDepth, maxWaiters);
    }
  }
}
