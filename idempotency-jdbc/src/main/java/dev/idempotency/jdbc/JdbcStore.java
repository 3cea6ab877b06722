package dev.idempotency.jdbc;

import static java.util.Objects.requireNonNull;

import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.StoreCapabilities;
import dev.idempotency.spi.StoreConfigurationException;
import dev.idempotency.spi.StoredRecord;
import dev.idempotency.spi.TransactionalStore;
import io.micrometer.core.instrument.MeterRegistry;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ScheduledExecutorService;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/**
 * Stores records in a table of MySQL, MariaDB, PostgreSQL or H2, or of a database that a {@link
 * JdbcDialect} describes.
 *
 * <p>In a Spring transaction on the same DataSource, a record commits or rolls back with the
 * business data. Leased calls use the store's own connection pool, so they never wait for the
 * application's pool. Expired rows are purged in the background.
 *
 * <p>Behind a routing DataSource, each database has its own table. Leased records are in that of
 * the default route, or of the {@linkplain Builder#leaseDataSource lease DataSource}.
 *
 * <pre>{@code
 * JdbcStore store = JdbcStore.builder(dataSource).createTable(true).build();
 * }</pre>
 */
public final class JdbcStore implements TransactionalStore, AutoCloseable {

  private final JdbcStoreComponents components;

  private JdbcStore(JdbcStoreComponents components) {
    this.components = components;
  }

  /** Returns a builder for a store on the DataSource of the application's transactions. */
  public static Builder builder(DataSource dataSource) {
    return new Builder(dataSource);
  }

  /**
   * Returns true unless {@code dataSource} is a known pool or driver DataSource behind known
   * transparent wrappers. Opens no connection.
   */
  public static boolean mayRoute(DataSource dataSource) {
    return new DataSourceInspector(dataSource).mayRoute();
  }

  /** Returns the outermost layer of {@code dataSource} that is not a known transparent wrapper. */
  public static DataSource unwrapTransparent(DataSource dataSource) {
    return DataSourceTypes.removeTransparentWrappers(dataSource);
  }

  @Override
  public List<ClaimResult> claim(List<Claim> claims) {
    return claims.isEmpty() ? List.of() : executeLeased("claim", leased -> leased.claim(claims));
  }

  @Override
  public List<Ack> complete(List<Completion> completions) {
    return completions.isEmpty()
        ? List.of()
        : executeLeased("complete", leased -> leased.complete(completions));
  }

  @Override
  public List<Ack> renew(List<Claim> claims) {
    return claims.isEmpty() ? List.of() : executeLeased("renew", leased -> leased.renew(claims));
  }

  @Override
  public List<Optional<StoredRecord>> find(List<RecordId> ids) {
    return ids.isEmpty() ? List.of() : executeLeased("find", leased -> leased.find(ids));
  }

  @Override
  public List<RecordId> list(String operation, boolean heldOnly, int limit) {
    return executeLeased("list", leased -> leased.list(operation, heldOnly, limit));
  }

  @Override
  public void delete(RecordId id) {
    executeLeased("delete", leased -> leased.delete(id));
  }

  @Override
  public StoreCapabilities getCapabilities() {
    return components.capabilities;
  }

  @Override
  public void requireDurability() {
    if (components.settings.allowDataLoss() || components.autoCommitOperations == null) {
      return;
    }
    executeLeased("requireDurability", AutoCommitOperations::findNonDurableSetting)
        .ifPresent(setting -> {
          throw new StoreConfigurationException(
              "onUncertain=HOLD needs durable claims, but with %s the database loses commits in a crash."
                  .formatted(setting),
              "Change that setting, or accept the risk with idempotency.jdbc.allow-data-loss=true.",
              null);
        });
  }

  @Override
  public Optional<Session> join() {
    return components.joinTransaction();
  }

  /**
   * Joins a transaction that Spring has not bound to the thread, as the R2DBC store does. Call it
   * once per transaction. The store's DataSource must not route.
   *
   * @param connection the transaction's connection, to the database of the store's DataSource
   */
  public Session join(Connection connection) {
    return execute("join", connection, components::joinTransaction);
  }

  @Override
  public boolean isRoutingDataSource() {
    return components.topology.isRouting();
  }

  @Override
  public boolean isLeaseTableSelected() {
    return components.topology.isLeaseTableSelected();
  }

  @Override
  public boolean requiresLeaseScope() {
    return !(components.settings.routeHashed() && components.topology.hasKnownRoutes())
        && isRoutingDataSource();
  }

  @Override
  public void enforceCurrentRoute() {
    components.enforceCurrentRoute();
  }

  @Override
  public Optional<String> getLeaseUnsupportedReason() {
    return components.getLeaseUnsupportedReason();
  }

  /**
   * Deletes the expired records now, except those that a transaction has locked.
   *
   * @return the number of records that this call deleted
   */
  public long purge() {
    return execute("purge", components.purger, ExpiredRecordPurger::purge);
  }

  /** Returns the name of the table, as given to the builder. */
  public String getTableName() {
    return components.settings.table().toString();
  }

  /** Returns the number of expired records that are not purged yet. */
  public long countExpired() {
    return execute("countExpired", components.purger, ExpiredRecordPurger::countExpired);
  }

  /**
   * Marks the table as owned by an application, unless it has an owner. The marker is a record with
   * no expiry, written to each writable database that the store can reach.
   *
   * @return the name of the owner, which differs from {@code name} if the table is another's
   */
  public String registerApplication(String name) {
    return execute("registerApplication", components.marker, marker -> marker.register(name));
  }

  /** Returns the name of the application that owns the table, if one is registered. */
  public Optional<String> findApplication() {
    return execute("findApplication", components.marker, ApplicationMarker::findOwner);
  }

  /** Stops the store's tasks and closes its own connections. The DataSources stay open. */
  @Override
  public void close() {
    components.close();
  }

  private <R> R executeLeased(String method, SqlFunction<AutoCommitOperations, R> call) {
    return execute(method, components.requireAutoCommitOperations(), call);
  }

  private static <T, R> R execute(String method, T target, SqlFunction<T, R> call) {
    try {
      return call.apply(target);
    } catch (SQLException e) {
      throw SqlErrors.translate(method, e);
    }
  }

  /** The settings of a store. */
  public static final class Builder {
    private final DataSource dataSource;
    private String tableName = TableName.DEFAULT;
    private List<JdbcDialect> dialects = List.of();
    private Duration timeout = Duration.ofSeconds(5);
    private @Nullable DataSource leaseDataSource;
    private int leasePoolSize = 12;
    private @Nullable Boolean routing;
    private Set<String> excludedRoutes = Set.of();
    private boolean routeHashed;
    private boolean createTable;
    private boolean allowDataLoss;
    private Duration purgeInterval = Duration.ofMinutes(1);
    private @Nullable ScheduledExecutorService scheduler;
    private @Nullable Object meterRegistry;

    private Builder(DataSource dataSource) {
      this.dataSource = requireNonNull(dataSource);
    }

    /** Sets the table, optionally with its schema. The default is {@code idempotency_record}. */
    public Builder tableName(String tableName) {
      this.tableName = tableName;
      return this;
    }

    /**
     * Sets the dialects for further databases. The first one that supports a database is used, in
     * preference to a built-in one. By default there are none.
     */
    public Builder dialects(List<? extends JdbcDialect> dialects) {
      this.dialects = List.copyOf(dialects);
      return this;
    }

    /** Sets how long a call waits for the database. The default is 5 seconds. */
    public Builder timeout(Duration timeout) {
      Assert.isTrue(
          timeout.toMillis() > 0,
          "idempotency.store-timeout must be at least 1 ms, but is " + timeout);
      this.timeout = timeout;
      return this;
    }

    /**
     * Sets the source of the connections for leased calls. By default they are opened with the
     * settings of the application's DataSource, if that is HikariCP, Druid or unpooled. Unless the
     * application's DataSource routes, both must use the same table.
     */
    public Builder leaseDataSource(@Nullable DataSource leaseDataSource) {
      this.leaseDataSource = leaseDataSource;
      return this;
    }

    /**
     * Sets the maximum number of connections for leased calls, including one that is reserved for
     * renewals. The default is 12.
     */
    public Builder leasePoolSize(int leasePoolSize) {
      Assert.isTrue(
          leasePoolSize >= 2,
          "idempotency.jdbc.lease-pool-size must be at least 2, but is " + leasePoolSize);
      this.leasePoolSize = leasePoolSize;
      return this;
    }

    /**
     * Declares whether the calling thread can determine the database, schema or user of a
     * connection. The default is {@link JdbcStore#mayRoute}.
     */
    public Builder routing(boolean routing) {
      this.routing = routing;
      return this;
    }

    /**
     * Sets the lookup keys of the routes whose table is not created, validated or purged. By
     * default there are none.
     */
    public Builder excludedRoutes(Collection<String> excludedRoutes) {
      this.excludedRoutes = Set.copyOf(excludedRoutes);
      return this;
    }

    /**
     * Declares that the request hash includes the router's lookup key and ShardingSphere's hint, as
     * it does with the starter. Leased calls then need no scope. The default is false.
     */
    public Builder routeHashed(boolean routeHashed) {
      this.routeHashed = routeHashed;
      return this;
    }

    /** Sets whether to create the table if it is missing. The default is false. */
    public Builder createTable(boolean createTable) {
      this.createTable = createTable;
      return this;
    }

    /**
     * Sets whether {@code HOLD} is allowed on a database that loses commits in a crash. The default
     * is false.
     */
    public Builder allowDataLoss(boolean allowDataLoss) {
      this.allowDataLoss = allowDataLoss;
      return this;
    }

    /** Sets the delay between purges; zero disables them. The default is 1 minute. */
    public Builder purgeInterval(Duration purgeInterval) {
      Assert.isTrue(
          !purgeInterval.isNegative(),
          "idempotency.jdbc.purge-interval must not be negative, but is " + purgeInterval);
      this.purgeInterval = purgeInterval;
      return this;
    }

    /**
     * Sets the scheduler for the store's timers. They do not block, and no other task on it should:
     * a late timer prolongs a lock wait on MySQL. The store does not shut it down. By default the
     * store creates one thread.
     */
    public Builder scheduler(@Nullable ScheduledExecutorService scheduler) {
      this.scheduler = scheduler;
      return this;
    }

    /** Sets the registry for the {@code hikaricp.connections} meters of the lease pools. */
    public Builder meterRegistry(@Nullable MeterRegistry meterRegistry) {
      this.meterRegistry = meterRegistry;
      return this;
    }

    /**
     * Validates the database and starts the store.
     *
     * @throws StoreConfigurationException if the database is unreachable or unsupported, or the
     *     table is missing or invalid
     */
    public JdbcStore build() {
      JdbcStoreComponents.JdbcSettings settings =
          new JdbcStoreComponents.JdbcSettings(
              dataSource,
              TableName.parse(tableName),
              new CustomDialects(dialects),
              timeout,
              leaseDataSource,
              leasePoolSize,
              routing,
              excludedRoutes,
              routeHashed,
              createTable,
              allowDataLoss,
              purgeInterval,
              meterRegistry);
      JdbcExecutors executors = new JdbcExecutors(scheduler);
      try {
        return new JdbcStore(new JdbcStoreComponents(settings, executors));
      } catch (SQLException e) {
        executors.close();
        throw new StoreConfigurationException(
            "The JDBC store could not validate its database: " + e.getMessage(),
            "Check the DataSource's settings, and that the database is running.",
            e);
      } catch (RuntimeException e) {
        executors.close();
        throw e;
      }
    }
  }
}
