package dev.idempotency.spring.internal.transaction;

import dev.idempotency.spi.TransactionalStore;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArraySet;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.BeanFactoryAware;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.SingletonBeanRegistry;
import org.springframework.transaction.ConfigurableTransactionManager;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;
import org.springframework.transaction.TransactionManager;
import org.springframework.transaction.support.AbstractPlatformTransactionManager;
import org.springframework.transaction.support.DefaultTransactionStatus;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionSynchronizationUtils;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * Tracks each thread's stack of physical transactions, with a listener on every transaction
 * manager.
 *
 * <p>Spring's thread state is not sufficient: it still reports a transaction to after-commit
 * callbacks, and lets methods join it there, although nothing will commit their work.
 */
public final class TransactionTracker
    implements BeanPostProcessor, BeanFactoryAware, SmartInitializingSingleton {

  @SuppressWarnings("ThreadLocalUsage") // Two application contexts may share a thread.
  private final ThreadLocal<@Nullable PhysicalTransaction> innermost = new ThreadLocal<>();

  private final Set<TransactionalStore> stores = new CopyOnWriteArraySet<>();

  private @Nullable ListableBeanFactory beanFactory;

  @Override
  public void setBeanFactory(BeanFactory beanFactory) {
    this.beanFactory = (ListableBeanFactory) beanFactory;
  }

  /** A manager that another post-processor or an advisor depends on is not post-processed. */
  @Override
  public void afterSingletonsInstantiated() {
    if (beanFactory instanceof SingletonBeanRegistry singletons) {
      for (String name : beanFactory.getBeanNamesForType(TransactionManager.class, false, false)) {
        addListener(singletons.getSingleton(name));
      }
    }
  }

  @Override
  public Object postProcessBeforeInitialization(Object bean, String name) {
    addListener(
        bean instanceof TransactionTemplate template ? template.getTransactionManager() : bean);
    return bean;
  }

  /** Listens to {@code candidate} if it is a transaction manager. Repeated calls have no effect. */
  synchronized void addListener(@Nullable Object candidate) {
    if (!(candidate instanceof ConfigurableTransactionManager manager)
        || !(manager instanceof AbstractPlatformTransactionManager
            || R2dbcSavepoints.isR2dbcManager(manager))) {
      return;
    }
    // A copy, because other threads may be iterating over the manager's own list.
    List<TransactionExecutionListener> listeners =
        new ArrayList<>(manager.getTransactionExecutionListeners());
    if (listeners.stream().noneMatch(this::isTrackerListener)) {
      listeners.add(
          manager instanceof PlatformTransactionManager threadBound
              ? new Listener(threadBound)
              : R2dbcSavepoints.LISTENER);
      manager.setTransactionExecutionListeners(listeners);
    }
  }

  private boolean isTrackerListener(TransactionExecutionListener listener) {
    return listener instanceof Listener trackerListener
        ? trackerListener.getTracker().equals(this)
        : listener.equals(R2dbcSavepoints.LISTENER);
  }

  /** Returns the names of two managers whose transactions are open on this thread, or none. */
  List<String> findNestedManagerNames() {
    PhysicalTransaction inner = getInnermost();
    if (inner != null
        && SpringTransactionProvider.DYNAMIC_DATASOURCE_PRESENT
        && DynamicDataSourceTransaction.isActive()) {
      for (PhysicalTransaction transaction : getOpenTransactions()) {
        if (transaction.acceptsWrites()
            && DynamicDataSourceTransaction.isOnAnotherResource(transaction)) {
          return List.of("@DSTransactional", getManagerName(transaction.getManager()));
        }
      }
    }
    PhysicalTransaction outer = inner == null ? null : inner.findOuterOfAnotherResource();
    return inner == null || outer == null
        ? List.of()
        : List.of(getManagerName(outer.getManager()), getManagerName(inner.getManager()));
  }

  /** Returns the bean name of {@code manager}, or its description if it is no singleton bean. */
  @SuppressWarnings("ReferenceEquality") // Managers are compared by identity.
  private String getManagerName(@Nullable TransactionManager manager) {
    if (beanFactory instanceof SingletonBeanRegistry singletons) {
      for (String name : beanFactory.getBeanNamesForType(TransactionManager.class, false, false)) {
        if (singletons.getSingleton(name) == manager) {
          return name;
        }
      }
    }
    return String.valueOf(manager);
  }

  /** Registers a store whose database transactions must be distinguished from other ones. */
  public void registerStore(TransactionalStore store) {
    stores.add(store);
  }

  /** Returns the thread's innermost transaction, unless it is suspended or has completed. */
  @Nullable PhysicalTransaction getCurrent() {
    PhysicalTransaction transaction = getInnermost();
    if (!TransactionSynchronizationManager.isActualTransactionActive()) {
      return transaction != null && !transaction.isSynchronized() && transaction.isBound()
          ? transaction
          : null;
    }
    if (transaction != null && transaction.isSynchronized() && !transaction.isSuspended()) {
      return transaction.isCompleted() ? null : transaction;
    }
    // The manager has no listener, so the transaction is not tracked yet.
    if (!TransactionSynchronizationManager.isSynchronizationActive()
        || ((transaction == null || !transaction.isCompleted()) && isInAfterCommitCallback())) {
      return null;
    }
    return push(new PhysicalTransaction(transaction, null, null, List.of()));
  }

  /**
   * Spring keeps no state for this phase, so for an untracked transaction only the stack shows it.
   */
  private static boolean isInAfterCommitCallback() {
    return StackWalker.getInstance()
        .walk(frames ->
            frames
                .filter(frame ->
                    frame.getClassName().equals(TransactionTemplate.class.getName())
                        || (frame
                                .getClassName()
                                .equals(TransactionSynchronizationUtils.class.getName())
                            && frame.getMethodName().equals("invokeAfterCommit")))
                .findFirst()
                .filter(frame -> frame.getMethodName().equals("invokeAfterCommit"))
                .isPresent());
  }

  /** Whether Spring reports an active transaction that has already completed. */
  boolean isAfterCompletion() {
    return TransactionSynchronizationManager.isActualTransactionActive() && getCurrent() == null;
  }

  /** Returns the innermost transaction on the resource of {@code manager}, in any state. */
  @Nullable PhysicalTransaction findInnermost(PlatformTransactionManager manager) {
    PhysicalTransaction transaction = getInnermost();
    while (transaction != null && !transaction.isJoinableBy(manager)) {
      transaction = transaction.getOuter();
    }
    return transaction;
  }

  /** Returns the thread's transactions that have not completed, including suspended ones. */
  List<PhysicalTransaction> getOpenTransactions() {
    var _ = getCurrent(); // Starts to track the transaction of a manager without a listener.
    List<PhysicalTransaction> openTransactions = new ArrayList<>();
    for (PhysicalTransaction transaction = getInnermost();
        transaction != null;
        transaction = transaction.getOuter()) {
      if (!transaction.isCompleted()) {
        openTransactions.add(transaction);
      }
    }
    return openTransactions;
  }

  private PhysicalTransaction push(PhysicalTransaction transaction) {
    if (transaction.isSynchronized()) {
      TransactionSynchronizationManager.registerSynchronization(transaction);
    }
    innermost.set(transaction);
    return transaction;
  }

  @Nullable PhysicalTransaction getInnermost() {
    PhysicalTransaction transaction = innermost.get();
    while (transaction != null && transaction.isCleanedUp()) {
      transaction = transaction.getOuter();
      innermost.set(transaction);
    }
    return transaction;
  }

  private final class Listener implements TransactionExecutionListener {

    private final PlatformTransactionManager manager;
    private final ThreadLocal<List<TransactionalStore>> inheritedStores =
        ThreadLocal.withInitial(List::of);

    Listener(PlatformTransactionManager manager) {
      this.manager = manager;
    }

    TransactionTracker getTracker() {
      return TransactionTracker.this;
    }

    /** A connection that is still bound now belongs to another manager's transaction. */
    @Override
    public void beforeBegin(TransactionExecution execution) {
      inheritedStores.set(
          getInnermost() == null
              ? List.of()
              : stores.stream().filter(store -> store.join().isPresent()).toList());
    }

    @Override
    public void afterBegin(TransactionExecution execution, @Nullable Throwable failure) {
      if (failure != null || !(execution instanceof DefaultTransactionStatus status)) {
        return;
      }
      if (status.isNewTransaction() && (status.isNewSynchronization() || !status.isNested())) {
        push(new PhysicalTransaction(getInnermost(), manager, status, inheritedStores.get()));
      } else {
        findUnsynchronized().ifPresent(enclosing -> enclosing.savepoint(execution));
      }
    }

    @Override
    public void beforeCommit(TransactionExecution execution) {
      PhysicalTransaction transaction = getInnermost();
      if (transaction != null && transaction.hasStatus(execution)) {
        transaction.prepareCommit();
      }
    }

    @Override
    public void afterCommit(TransactionExecution execution, @Nullable Throwable failure) {
      pop(execution, TransactionSynchronization.STATUS_COMMITTED, failure);
    }

    @Override
    public void afterRollback(TransactionExecution execution, @Nullable Throwable failure) {
      if (execution.isNested()) {
        findUnsynchronized().ifPresent(enclosing -> enclosing.savepointRollback(execution));
      }
      pop(execution, TransactionSynchronization.STATUS_ROLLED_BACK, failure);
    }

    private Optional<PhysicalTransaction> findUnsynchronized() {
      return Optional.ofNullable(findInnermost(manager)).filter(found -> !found.isSynchronized());
    }

    private void pop(TransactionExecution execution, int status, @Nullable Throwable failure) {
      PhysicalTransaction transaction = getInnermost();
      if (transaction != null && transaction.hasStatus(execution)) {
        innermost.set(transaction.getOuter());
        // Has no effect if the synchronization callback has already completed the transaction.
        transaction.afterCompletion(
            failure == null ? status : TransactionSynchronization.STATUS_UNKNOWN);
      }
    }
  }
}
