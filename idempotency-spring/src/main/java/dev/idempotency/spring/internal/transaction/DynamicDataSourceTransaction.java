package dev.idempotency.spring.internal.transaction;

import com.baomidou.dynamic.datasource.ds.AbstractRoutingDataSource;
import com.baomidou.dynamic.datasource.tx.ConnectionFactory;
import com.baomidou.dynamic.datasource.tx.ConnectionProxy;
import com.baomidou.dynamic.datasource.tx.TransactionContext;
import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.internal.transaction.CompletionStatus;
import dev.idempotency.spi.TransactionalStore;
import java.lang.reflect.Field;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.jdbc.datasource.DataSourceUtils;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.util.ReflectionUtils;

/** A transaction of dynamic-datasource's {@code @DSTransactional}, which bypasses Spring's. */
final class DynamicDataSourceTransaction extends TrackedTransaction
    implements TransactionSynchronization {

  private static final ThreadLocal<Map<String, DynamicDataSourceTransaction>> OPEN_BY_XID =
      ThreadLocal.withInitial(HashMap::new);

  /** The library has no public way to list the connections of a transaction. */
  private static final @Nullable Field CONNECTION_HOLDER =
      ReflectionUtils.findField(ConnectionFactory.class, "CONNECTION_HOLDER");

  static {
    if (CONNECTION_HOLDER != null) {
      ReflectionUtils.makeAccessible(CONNECTION_HOLDER);
    }
  }

  private final String xid;
  private boolean rollbackOnly;

  private DynamicDataSourceTransaction(String xid) {
    this.xid = xid;
  }

  /** Starts to track the transaction {@code xid} on this thread, until it completes. */
  static DynamicDataSourceTransaction register(String xid) {
    DynamicDataSourceTransaction transaction = new DynamicDataSourceTransaction(xid);
    OPEN_BY_XID.get().put(xid, transaction);
    transaction.runAfterCompletion(() -> OPEN_BY_XID.get().remove(xid));
    return transaction;
  }

  static @Nullable DynamicDataSourceTransaction find(String xid) {
    return OPEN_BY_XID.get().get(xid);
  }

  /** Whether the connections that this thread opens now join a transaction. */
  static boolean isActive() {
    return TransactionContext.getXID() != null;
  }

  static Collection<DynamicDataSourceTransaction> getOpenTransactions() {
    return OPEN_BY_XID.get().values();
  }

  /**
   * Returns the transaction that commits the thread's writes. If {@code spring} is on the dynamic
   * DataSource, its connection decides: that of a {@code @DSTransactional} ignores Spring's commit
   * and rollback.
   *
   * @param prefersSpring whether to return a {@code spring} that is on another resource
   */
  static @Nullable TrackedTransaction selectTransaction(
      @Nullable PhysicalTransaction spring, boolean prefersSpring) {
    String xid = TransactionContext.getXID();
    if (xid == null
        || (spring != null
            && (isOnAnotherResource(spring) ? prefersSpring : !isEnlistedConnectionBound()))) {
      return spring;
    }
    DynamicDataSourceTransaction transaction = find(xid);
    if (transaction == null) {
      throw new IdempotencyConfigurationException(
          "An idempotent call was made in the dynamic-datasource transaction %s, which reports neither commit nor rollback because no @DSTransactional method started it."
              .formatted(xid),
          "Replace LocalTxUtil.startTransaction() with @DSTransactional.");
    }
    return transaction;
  }

  private static boolean isEnlistedConnectionBound() {
    return TransactionResources.getConnections().anyMatch(DynamicDataSourceTransaction::isEnlisted);
  }

  private static boolean isEnlisted(Connection connection) {
    return DataSourceUtils.getTargetConnection(connection) instanceof ConnectionProxy;
  }

  /** Whether {@code spring} is known not to run on a connection of the dynamic DataSource. */
  static boolean isOnAnotherResource(PhysicalTransaction spring) {
    PlatformTransactionManager manager = spring.getManager();
    if (manager == null) {
      return false;
    }
    DataSource dataSource = TransactionResources.findDataSource(manager);
    if (dataSource == null) {
      return true;
    }
    try {
      return !dataSource.isWrapperFor(AbstractRoutingDataSource.class)
          && TransactionResources.getConnections(dataSource)
              .noneMatch(DynamicDataSourceTransaction::isEnlisted);
    } catch (SQLException _) {
      return false;
    }
  }

  /** Throws if the transaction must not commit. */
  void prepareCommit() {
    invokeBeforeCommit();
    if (getListenerCount() > 0) {
      TransactionResources.checkNotAborted(getConnections());
    }
  }

  private Stream<ConnectionProxy> getConnections() {
    return CONNECTION_HOLDER != null
            && ReflectionUtils.getField(CONNECTION_HOLDER, null) instanceof ThreadLocal<?> holder
            && holder.get() instanceof Map<?, ?> routesByXid
            && routesByXid.get(xid) instanceof Map<?, ?> connectionByRoute
        ? connectionByRoute.values().stream().map(ConnectionProxy.class::cast)
        : Stream.empty();
  }

  /**
   * A store can join only through a Spring transaction on one of this transaction's connections.
   */
  @Override
  public Optional<TransactionalStore.Session> join(TransactionalStore store) {
    return isInWritableSpringTransaction() ? store.join() : Optional.empty();
  }

  @Override
  public void flushEntities() {
    if (isInWritableSpringTransaction()) {
      TransactionResources.flushEntities();
    }
  }

  private static boolean isInWritableSpringTransaction() {
    return TransactionSynchronizationManager.isActualTransactionActive()
        && !TransactionSynchronizationManager.isCurrentTransactionReadOnly();
  }

  @Override
  public boolean isRollbackOnly() {
    return rollbackOnly;
  }

  @Override
  void setRollbackOnly() {
    rollbackOnly = true;
  }

  /** First, so that the record is complete when the application's callbacks run. */
  @Override
  public int getOrder() {
    return Ordered.HIGHEST_PRECEDENCE;
  }

  @Override
  public void afterCommit() {
    complete(CompletionStatus.COMMITTED);
  }

  @Override
  public void afterCompletion(int completionStatus) {
    complete(toOutcome(completionStatus));
  }
}
