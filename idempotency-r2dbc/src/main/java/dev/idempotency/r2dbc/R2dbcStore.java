package dev.idempotency.r2dbc;

import static dev.idempotency.r2dbc.R2dbcMessages.callAndRename;

import dev.idempotency.jdbc.JdbcStore;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.ReactiveTransactionalStore;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.StoreCapabilities;
import dev.idempotency.spi.StoreConfigurationException;
import dev.idempotency.spi.StoredRecord;
import io.r2dbc.spi.ConnectionFactory;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Consumer;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.r2dbc.connection.ConnectionHolder;

/**
 * Stores records in a table of MySQL, MariaDB or PostgreSQL, through an R2DBC driver.
 *
 * <p>In a reactive Spring transaction on the same ConnectionFactory, a record commits or rolls back
 * with the business data. Leased calls use the store's own connections, so they never wait for the
 * application's pool. Expired rows are purged in the background.
 *
 * <p>The store runs the statement logic of {@link JdbcStore} on R2DBC connections, so both can use
 * one table. Its methods block, and the engine calls them on virtual threads.
 *
 * <pre>{@code
 * R2dbcStore store = R2dbcStore.builder(connectionFactory).createTable(true).build();
 * }</pre>
 */
public final class R2dbcStore implements ReactiveTransactionalStore, AutoCloseable {

  private final ConnectionFactory connectionFactory;
  private final R2dbcDataSource dataSource;
  private final JdbcStore delegate;

  private R2dbcStore(
      ConnectionFactory connectionFactory, R2dbcDataSource dataSource, JdbcStore delegate) {
    this.connectionFactory = connectionFactory;
    this.dataSource = dataSource;
    this.delegate = delegate;
  }

  /** Returns a builder for a store on the ConnectionFactory of the application's transactions. */
  public static Builder builder(ConnectionFactory connectionFactory) {
    return new Builder(connectionFactory);
  }

  @Override
  public List<ClaimResult> claim(List<Claim> claims) {
    return callAndRename(() -> delegate.claim(claims));
  }

  @Override
  public List<Ack> complete(List<Completion> completions) {
    return callAndRename(() -> delegate.complete(completions));
  }

  @Override
  public List<Ack> renew(List<Claim> claims) {
    return callAndRename(() -> delegate.renew(claims));
  }

  @Override
  public List<Optional<StoredRecord>> find(List<RecordId> ids) {
    return callAndRename(() -> delegate.find(ids));
  }

  @Override
  public List<RecordId> list(String operation, boolean heldOnly, int limit) {
    return callAndRename(() -> delegate.list(operation, heldOnly, limit));
  }

  @Override
  public void delete(RecordId id) {
    runAndRename(() -> delegate.delete(id));
  }

  @Override
  public StoreCapabilities getCapabilities() {
    return delegate.getCapabilities();
  }

  @Override
  public void requireDurability() {
    runAndRename(delegate::requireDurability);
  }

  @Override
  public Object getResourceKey() {
    return connectionFactory;
  }

  @Override
  public Session join(Object resource) {
    return new R2dbcSession(delegate, dataSource, ((ConnectionHolder) resource).getConnection());
  }

  @Override
  public boolean isRoutingDataSource() {
    return false;
  }

  @Override
  public Optional<String> getLeaseUnsupportedReason() {
    return Optional.empty();
  }

  /**
   * Deletes the expired records now, except those that a transaction has locked.
   *
   * @return the number of records that this call deleted
   */
  public long purge() {
    return callAndRename(delegate::purge);
  }

  /** Returns the number of expired records that are not purged yet. */
  public long countExpired() {
    return callAndRename(delegate::countExpired);
  }

  /** Returns the name of the table, as given to the builder. */
  public String getTableName() {
    return delegate.getTableName();
  }

  /**
   * Marks the table as owned by an application, unless it has an owner.
   *
   * @return the name of the owner, which differs from {@code name} if the table is another's
   */
  public String registerApplication(String name) {
    return callAndRename(() -> delegate.registerApplication(name));
  }

  /** Returns the name of the application that owns the table, if one is registered. */
  public Optional<String> findApplication() {
    return callAndRename(delegate::findApplication);
  }

  /** Stops the store's tasks and closes its own connections. The ConnectionFactory stays open. */
  @Override
  public void close() {
    delegate.close();
  }

  private static void runAndRename(Runnable call) {
    var _ =
        callAndRename(() -> {
          call.run();
          return true;
        });
  }

  /** The settings of a store. */
  public static final class Builder {

    private final ConnectionFactory connectionFactory;
    private Duration timeout = Duration.ofSeconds(5);
    private Consumer<JdbcStore.Builder> settings = _ -> {};

    private Builder(ConnectionFactory connectionFactory) {
      this.connectionFactory = connectionFactory;
    }

    /** Sets the table, optionally with its schema. The default is {@code idempotency_record}. */
    public Builder tableName(String tableName) {
      return addSetting(builder -> builder.tableName(tableName));
    }

    /** Sets how long a call waits for the database. The default is 5 seconds. */
    public Builder timeout(Duration timeout) {
      this.timeout = timeout;
      return this;
    }

    /**
     * Sets the maximum number of connections for leased calls, including one that is reserved for
     * renewals. The default is 12.
     */
    public Builder leasePoolSize(int leasePoolSize) {
      if (leasePoolSize < 2) {
        throw new IllegalArgumentException(
            "idempotency.r2dbc.lease-pool-size must be at least 2, but is " + leasePoolSize);
      }
      return addSetting(builder -> builder.leasePoolSize(leasePoolSize));
    }

    /** Sets whether to create the table if it is missing. The default is false. */
    public Builder createTable(boolean createTable) {
      return addSetting(builder -> builder.createTable(createTable));
    }

    /**
     * Sets whether {@code HOLD} is allowed on a database that loses commits in a crash. The default
     * is false.
     */
    public Builder allowDataLoss(boolean allowDataLoss) {
      return addSetting(builder -> builder.allowDataLoss(allowDataLoss));
    }

    /** Sets the delay between purges; zero disables them. The default is 1 minute. */
    public Builder purgeInterval(Duration purgeInterval) {
      if (purgeInterval.isNegative()) {
        throw new IllegalArgumentException(
            "idempotency.r2dbc.purge-interval must not be negative, but is " + purgeInterval);
      }
      return addSetting(builder -> builder.purgeInterval(purgeInterval));
    }

    /** Sets the scheduler for the store's timers, as {@link JdbcStore.Builder#scheduler} does. */
    public Builder scheduler(@Nullable ScheduledExecutorService scheduler) {
      return addSetting(builder -> builder.scheduler(scheduler));
    }

    /**
     * Validates the database and starts the store. Blocks, so it must not run on an event loop.
     *
     * @throws StoreConfigurationException if the ConnectionFactory may route, the database is
     *     unreachable or unsupported, or the table is missing or invalid
     */
    public R2dbcStore build() {
      R2dbcDriver driver = R2dbcDriver.resolve(connectionFactory);
      R2dbcDataSource dataSource = new R2dbcDataSource(driver, timeout);
      DataSource proxy = dataSource.createProxy(DataSource.class);
      JdbcStore.Builder builder =
          JdbcStore.builder(proxy).leaseDataSource(proxy).routing(false).timeout(timeout);
      settings.accept(builder);
      JdbcStore delegate = callAndRename(builder::build);
      try {
        runAndRename(() -> new PoolTableVerifier(delegate, dataSource).verify(connectionFactory));
      } catch (RuntimeException e) {
        delegate.close();
        throw e;
      }
      return new R2dbcStore(connectionFactory, dataSource, delegate);
    }

    private Builder addSetting(Consumer<JdbcStore.Builder> setting) {
      settings = settings.andThen(setting);
      return this;
    }
  }
}
