package dev.idempotency.spring.internal.transaction;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.internal.Invocable;
import dev.idempotency.internal.transaction.TransactionHandle;
import dev.idempotency.internal.transaction.TransactionProvider;
import dev.idempotency.spi.ReactiveTransactionalStore;
import dev.idempotency.spi.TransactionalStore;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.TransactionManager;
import org.springframework.transaction.TransactionStatus;
import org.springframework.transaction.interceptor.DefaultTransactionAttribute;
import org.springframework.transaction.interceptor.TransactionAttribute;
import org.springframework.transaction.support.DefaultTransactionDefinition;
import org.springframework.util.ClassUtils;

/** The transactions of one operation, under its own transaction attribute or the default one. */
public final class SpringTransactionProvider implements TransactionProvider {

  /** Whether dynamic-datasource is on the class path. */
  public static final boolean DYNAMIC_DATASOURCE_PRESENT =
      ClassUtils.isPresent(
          "com.baomidou.dynamic.datasource.tx.TransactionContext",
          SpringTransactionProvider.class.getClassLoader());

  private static final ScopedValue<Optional<TransactionHandle>> EXPLICIT_TRANSACTION =
      ScopedValue.newInstance();

  private final TransactionTracker tracker;
  private final BeanFactory beanFactory;
  private final TransactionAttribute attribute;
  private final boolean hasAttribute;
  private final boolean reactive;
  private final @Nullable TransactionAdvice advice;
  private final @Nullable Class<?> targetClass;

  /** The rollback rules of the method's {@code @DSTransactional}, if it has one. */
  private final @Nullable Predicate<Throwable> dynamicRollbackRules;

  private volatile @Nullable TransactionManager resolvedManager;

  /** Creates the transactions of an operation that is not declared on a method. */
  public SpringTransactionProvider(
      TransactionTracker tracker,
      BeanFactory beanFactory,
      @Nullable TransactionAttribute attribute) {
    this(tracker, beanFactory, attribute, null, null, null, false);
  }

  private SpringTransactionProvider(
      TransactionTracker tracker,
      BeanFactory beanFactory,
      @Nullable TransactionAttribute attribute,
      @Nullable TransactionAdvice advice,
      @Nullable Class<?> targetClass,
      @Nullable Predicate<Throwable> dynamicRollbackRules,
      boolean reactive) {
    this.tracker = tracker;
    this.reactive = reactive;
    this.beanFactory = beanFactory;
    this.hasAttribute = attribute != null;
    this.attribute = attribute == null ? new DefaultTransactionAttribute() : attribute;
    this.advice = advice;
    this.targetClass = targetClass;
    this.dynamicRollbackRules = dynamicRollbackRules;
  }

  /**
   * Creates the transactions of {@code method}, as its transaction interceptor sees them.
   *
   * @param reactive whether the method returns a {@code Mono} or is a suspending function
   */
  public static SpringTransactionProvider forMethod(
      TransactionTracker tracker,
      BeanFactory beanFactory,
      Method method,
      Class<?> targetClass,
      boolean reactive) {
    TransactionAdvice advice = TransactionAdvice.find(beanFactory, method, targetClass);
    if (advice != null) {
      tracker.addListener(advice.interceptor().getTransactionManager()); // It may be no bean.
    }
    return new SpringTransactionProvider(
        tracker,
        beanFactory,
        advice == null ? null : advice.attribute(),
        advice,
        targetClass,
        DYNAMIC_DATASOURCE_PRESENT
            ? DynamicDataSourceAdvice.findRollbackRules(method, targetClass)
            : null,
        reactive);
  }

  /**
   * Runs {@code body} with {@code transaction} as the result of {@link #getCurrentTransaction}.
   * This passes a reactive transaction, which is bound to no thread, to the engine.
   *
   * @param transaction null to use the thread's own transaction
   */
  @SuppressWarnings("NullAway") // ScopedValue.call permits a null result.
  public static @Nullable Object callWithTransaction(
      @Nullable TransactionHandle transaction, Invocable body) throws Throwable {
    return transaction == null && !EXPLICIT_TRANSACTION.isBound()
        ? body.invoke()
        : ScopedValue.where(EXPLICIT_TRANSACTION, Optional.ofNullable(transaction))
            .call(body::invoke);
  }

  @Override
  public @Nullable TransactionHandle getCurrentTransaction() {
    return EXPLICIT_TRANSACTION.orElse(Optional.empty()).orElseGet(this::findThreadTransaction);
  }

  private @Nullable TrackedTransaction findThreadTransaction() {
    PhysicalTransaction springTransaction = findSpringTransaction();
    if (!DYNAMIC_DATASOURCE_PRESENT || !DynamicDataSourceTransaction.isActive()) {
      return springTransaction;
    }
    boolean prefersSpring =
        hasAttribute
            || (dynamicRollbackRules == null
                && springTransaction != null
                && springTransaction.acceptsWrites());
    return DynamicDataSourceTransaction.selectTransaction(springTransaction, prefersSpring);
  }

  /** A method joins its own manager's transaction, even from within that of another manager. */
  private @Nullable PhysicalTransaction findSpringTransaction() {
    PhysicalTransaction innermost = tracker.getCurrent();
    PhysicalTransaction managerTransaction = findManagerTransaction();
    if (managerTransaction == null) {
      return innermost != null && isIndependentOf(innermost) ? null : innermost;
    }
    return managerTransaction.equals(innermost)
            || (!managerTransaction.isCompleted() && managerTransaction.isBound())
        ? managerTransaction
        : null;
  }

  /** A declared transaction is independent of another manager's enclosing broker transaction. */
  private boolean isIndependentOf(PhysicalTransaction transaction) {
    return advice != null
        && !transaction.isSynchronized()
        && !(findManager() instanceof PlatformTransactionManager manager
            && transaction.isJoinableBy(manager));
  }

  private @Nullable PhysicalTransaction findManagerTransaction() {
    return joinsExistingTransaction()
            && tracker.getInnermost() != null
            && findManager() instanceof PlatformTransactionManager manager
        ? tracker.findInnermost(manager)
        : null;
  }

  private boolean joinsExistingTransaction() {
    int propagation = attribute.getPropagationBehavior();
    return hasAttribute
        && (propagation == TransactionDefinition.PROPAGATION_REQUIRED
            || propagation == TransactionDefinition.PROPAGATION_MANDATORY
            || propagation == TransactionDefinition.PROPAGATION_NESTED);
  }

  /**
   * Two transactions can end differently, and no record is correct for both outcomes. A method that
   * declares a transaction has named the one that counts.
   */
  @Override
  public void verifySingleTransaction(String operation) {
    if (dynamicRollbackRules != null
        || (hasAttribute
            && attribute.getPropagationBehavior() != TransactionDefinition.PROPAGATION_SUPPORTS)) {
      return;
    }
    List<String> names =
        EXPLICIT_TRANSACTION.orElse(Optional.empty()).orElse(null)
                instanceof ReactorTransaction reactive
            ? reactive.getResourceNames()
            : tracker.findNestedManagerNames();
    if (names.size() > 1) {
      throw new IdempotencyConfigurationException(
          "%s declares no transaction, and was called within transactions of two managers, '%s' and '%s'. Its record can follow only one, so a rollback of the other would lose its effect."
              .formatted(operation, names.getFirst(), names.getLast()),
          "Add @Transactional with the name of the manager in whose transaction it writes, or @DSTransactional if that is the one. If it writes to the JDBC store's database, mode = TRANSACTIONAL also works. Otherwise call it within one transaction only.");
    }
  }

  /** A thread's transaction ends before the result of a reactive method is complete. */
  @Override
  public boolean isJoinableBy(TransactionalStore store) {
    return store instanceof ReactiveTransactionalStore
        ? reactive && !(advice != null && findManager() instanceof PlatformTransactionManager)
        : !reactive;
  }

  @Override
  public boolean isDeclared() {
    return hasAttribute || dynamicRollbackRules != null;
  }

  @Override
  public boolean spansRoutes() {
    return dynamicRollbackRules != null && !hasAttribute;
  }

  /** Whether the operation's own transaction attribute is read-only. */
  public boolean isReadOnly() {
    return attribute.isReadOnly();
  }

  @Override
  public boolean isJoinedTransactionCompleted() {
    PhysicalTransaction managerTransaction = findManagerTransaction();
    return managerTransaction != null
        ? managerTransaction.isCompleted()
        : joinsExistingTransaction()
            && tracker.isAfterCompletion()
            && findManager() instanceof PlatformTransactionManager;
  }

  @Override
  public boolean rollsBackOn(Throwable failure) {
    return dynamicRollbackRules == null
        ? attribute.rollbackOn(failure)
        : dynamicRollbackRules.test(failure);
  }

  /** Whether the thread has a transaction of any manager that has not completed. */
  public boolean hasOpenTransaction() {
    return !getOpenTransactions().isEmpty();
  }

  /** Makes every open transaction of the thread roll back, without an exception at its commit. */
  public void setAllRollbackOnly() {
    getOpenTransactions().forEach(TrackedTransaction::setRollbackOnly);
  }

  /** Makes the operation's transaction, if any, roll back without an exception at its commit. */
  public void setCurrentRollbackOnly() {
    TrackedTransaction transaction = findThreadTransaction();
    if (transaction != null) {
      transaction.setRollbackOnly();
    }
  }

  private List<TrackedTransaction> getOpenTransactions() {
    List<TrackedTransaction> openTransactions = new ArrayList<>(tracker.getOpenTransactions());
    if (DYNAMIC_DATASOURCE_PRESENT) {
      openTransactions.addAll(DynamicDataSourceTransaction.getOpenTransactions());
    }
    return openTransactions;
  }

  @Override
  public @Nullable Object executeInNewTransaction(Invocable body) throws Throwable {
    DefaultTransactionDefinition definition = new DefaultTransactionDefinition(attribute);
    definition.setPropagationBehavior(TransactionDefinition.PROPAGATION_REQUIRES_NEW);
    PlatformTransactionManager manager = getManager();
    TransactionStatus status = manager.getTransaction(definition);
    Object result;
    try {
      result = body.invoke();
    } catch (Throwable failure) {
      try {
        if (rollsBackOn(failure) || status.isRollbackOnly()) {
          manager.rollback(status);
        } else {
          manager.commit(status);
        }
      } catch (RuntimeException e) {
        e.addSuppressed(failure);
        throw e;
      }
      throw failure;
    }
    manager.commit(status);
    return result;
  }

  @Override
  public void verifySuspendable(
      String operation, String stepName, @Nullable TransactionHandle callTransaction) {
    boolean dynamic = DYNAMIC_DATASOURCE_PRESENT && DynamicDataSourceTransaction.isActive();
    if (dynamic
        || (callTransaction instanceof ReactorTransaction reactive && !reactive.isCompleted())) {
      throw new IdempotencyConfigurationException(
          "The leased step '%s' of %s was started in a %s transaction, which cannot be suspended. A rollback would undo the step's writes and keep its record."
              .formatted(stepName, operation, dynamic ? "@DSTransactional" : "reactive"),
          "Remove that transaction from the method and its callers, and begin it inside the step.");
    }
  }

  @Override
  public @Nullable Object executeWithoutTransaction(Invocable body) throws Throwable {
    PhysicalTransaction transaction = findSpringTransaction();
    if (transaction == null) {
      return body.invoke();
    }
    // Only the transaction's own manager can suspend its resource.
    PlatformTransactionManager manager =
        Objects.requireNonNullElseGet(transaction.getManager(), this::getManager);
    TransactionStatus suspension =
        manager.getTransaction(
            new DefaultTransactionDefinition(TransactionDefinition.PROPAGATION_NOT_SUPPORTED));
    try {
      return body.invoke();
    } finally {
      manager.commit(suspension); // Resumes the transaction.
    }
  }

  /** Returns the manager that opens new transactions for the operation. */
  public PlatformTransactionManager getManager() {
    if (findManager() instanceof PlatformTransactionManager manager) {
      return manager;
    }
    throw new IdempotencyConfigurationException(
        "A new transaction is required, but there is no single transaction manager.",
        "Define a PlatformTransactionManager, mark one as @Primary, or name one in @Transactional.");
  }

  private @Nullable TransactionManager findManager() {
    TransactionManager manager = resolvedManager;
    if (manager == null) {
      manager =
          (advice == null ? TransactionAdvice.createDefault(beanFactory, attribute) : advice)
              .determineManager(targetClass);
      if (advice == null && !(manager instanceof PlatformTransactionManager)) {
        // No interceptor applies, so a reactive manager beside the blocking one is irrelevant.
        manager = beanFactory.getBeanProvider(PlatformTransactionManager.class).getIfUnique();
      }
      resolvedManager = manager;
    }
    return manager;
  }
}
