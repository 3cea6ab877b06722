package dev.idempotency.spring.internal.transaction;

import static java.util.Objects.requireNonNull;

import com.baomidou.dynamic.datasource.annotation.DSTransactional;
import com.baomidou.dynamic.datasource.aop.DynamicLocalTransactionInterceptor;
import com.baomidou.dynamic.datasource.tx.DsPropagation;
import com.baomidou.dynamic.datasource.tx.LocalTxUtil;
import com.baomidou.dynamic.datasource.tx.TransactionContext;
import dev.idempotency.internal.transaction.CompletionStatus;
import java.lang.reflect.AccessibleObject;
import java.lang.reflect.Method;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Advisor;
import org.springframework.aop.PointcutAdvisor;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.support.AopUtils;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.core.annotation.AnnotatedElementUtils;

/**
 * Decorates the interceptor of {@code @DSTransactional}, to track its transactions.
 *
 * <p>The library's synchronizations are not sufficient. They are per thread and not per
 * transaction, so they miss savepoints and some {@code REQUIRES_NEW} transactions. In version 4.3
 * they also miss a failed commit, and an exception from one of them leaks the transaction.
 */
public final class DynamicDataSourceAdvice implements MethodInterceptor {

  private final MethodInterceptor delegate;

  private DynamicDataSourceAdvice(MethodInterceptor delegate) {
    this.delegate = delegate;
  }

  /** Decorates the {@code @DSTransactional} advice of {@code proxy}, if it has any. */
  public static void decorate(Advised proxy) {
    for (Advisor advisor : proxy.getAdvisors()) {
      if (advisor.getAdvice() instanceof DynamicLocalTransactionInterceptor interceptor
          && advisor instanceof PointcutAdvisor pointcutAdvisor
          && !proxy.isFrozen()) {
        proxy.replaceAdvisor(
            advisor,
            new DefaultPointcutAdvisor(
                pointcutAdvisor.getPointcut(), new DynamicDataSourceAdvice(interceptor)));
      }
    }
  }

  /** Returns the rollback rules of the {@code @DSTransactional} on {@code method}, or null. */
  static @Nullable Predicate<Throwable> findRollbackRules(Method method, Class<?> targetClass) {
    DSTransactional annotation = findAnnotation(method, targetClass);
    return annotation == null ? null : failure -> rollsBackOn(annotation, failure);
  }

  private static @Nullable DSTransactional findAnnotation(Method method, Class<?> targetClass) {
    DSTransactional onMethod =
        AnnotatedElementUtils.findMergedAnnotation(
            AopUtils.getMostSpecificMethod(method, targetClass), DSTransactional.class);
    return onMethod != null
        ? onMethod
        : AnnotatedElementUtils.findMergedAnnotation(targetClass, DSTransactional.class);
  }

  private static boolean rollsBackOn(@Nullable DSTransactional annotation, Throwable failure) {
    return annotation == null
        || failure instanceof Error
        || (Stream.of(annotation.noRollbackFor()).noneMatch(type -> type.isInstance(failure))
            && Stream.of(annotation.rollbackFor()).anyMatch(type -> type.isInstance(failure)));
  }

  @Override
  public @Nullable Object invoke(MethodInvocation invocation) throws Throwable {
    TrackedInvocation tracked = new TrackedInvocation(invocation);
    Object result;
    try {
      result = delegate.invoke(tracked);
    } catch (Throwable failure) {
      tracked.afterInterceptor(failure);
      if (failure instanceof RollbackSignal signal) {
        return signal.result;
      }
      throw failure;
    }
    tracked.afterInterceptor(null);
    return result;
  }

  /** The invocation that the delegate proceeds with, inside its transaction. */
  private static final class TrackedInvocation implements MethodInvocation {

    private final MethodInvocation target;
    private final @Nullable String enclosingXid = TransactionContext.getXID();

    private @Nullable String xid;
    private @Nullable DynamicDataSourceTransaction transaction;
    private int initialListenerCount;

    /** The exception that the delegate received from {@link #proceed}. */
    private @Nullable Throwable thrown;

    private boolean rollsBack;

    TrackedInvocation(MethodInvocation target) {
      this.target = target;
    }

    @Override
    public @Nullable Object proceed() throws Throwable {
      xid = TransactionContext.getXID();
      if (xid != null) {
        transaction =
            isNewTransaction()
                ? DynamicDataSourceTransaction.register(xid)
                : DynamicDataSourceTransaction.find(xid);
      }
      DynamicDataSourceTransaction current = transaction;
      if (current == null) {
        return target.proceed();
      }
      initialListenerCount = current.getListenerCount();
      Object result = null;
      try {
        result = target.proceed();
      } catch (Throwable failure) {
        thrown = failure;
        rollsBack = rollsBackOn(getAnnotation(), failure);
      }
      if (isNewTransaction() && !current.isCompleted()) {
        prepareCompletion(current, result);
      }
      if (thrown != null) {
        throw thrown;
      }
      return result;
    }

    private void prepareCompletion(DynamicDataSourceTransaction current, @Nullable Object result)
        throws Exception {
      if (!rollsBack && current.isRollbackOnly()) {
        forceRollback(thrown == null ? new RollbackSignal(result) : thrown);
      } else if (!rollsBack) {
        try {
          current.prepareCommit();
        } catch (RuntimeException e) {
          forceRollback(e);
        }
      }
      if (current.getListenerCount() > 0 && TransactionContext.getXID() != null) {
        // Registered last: an earlier registration would disable the callbacks of inner
        // transactions.
        TransactionContext.registerSynchronization(current);
      }
    }

    private void forceRollback(Throwable failure) throws Exception {
      thrown = failure;
      rollsBack = true;
      if (!rollsBackOn(getAnnotation(), failure)) {
        LocalTxUtil.rollback(xid);
      }
    }

    /** Reports the outcome, unless the synchronization callback has already done so. */
    @SuppressWarnings("ReferenceEquality") // Any other exception comes from the commit.
    void afterInterceptor(@Nullable Throwable failure) {
      DynamicDataSourceTransaction current = transaction;
      if (current == null || current.isCompleted()) {
        return;
      }
      // A NESTED method that precedes the first statement completes the enclosing transaction.
      if (isNewTransaction() || TransactionContext.getXID() == null) {
        if (enclosingXid == null && current.getListenerCount() > 0) {
          TransactionContext
              .removeSynchronizations(); // Version 4.3 skips this if the commit fails.
        }
        current.complete(
            rollsBack
                ? CompletionStatus.ROLLED_BACK
                : failure == thrown ? CompletionStatus.COMMITTED : CompletionStatus.UNKNOWN);
      } else if (rollsBack && isNested()) {
        current.rollBackListeners(initialListenerCount);
      }
    }

    private boolean isNested() {
      DSTransactional annotation = getAnnotation();
      return annotation != null && annotation.propagation() == DsPropagation.NESTED;
    }

    private boolean isNewTransaction() {
      return xid != null && !xid.equals(enclosingXid);
    }

    private @Nullable DSTransactional getAnnotation() {
      return findAnnotation(getMethod(), AopUtils.getTargetClass(requireNonNull(getThis())));
    }

    @Override
    public Method getMethod() {
      return target.getMethod();
    }

    @Override
    public @Nullable Object[] getArguments() {
      return target.getArguments();
    }

    @Override
    public @Nullable Object getThis() {
      return target.getThis();
    }

    @Override
    public AccessibleObject getStaticPart() {
      return target.getStaticPart();
    }
  }

  /** Makes the delegate roll back a method that returned {@code result}. */
  private static final class RollbackSignal extends RuntimeException {

    private final transient @Nullable Object result;

    RollbackSignal(@Nullable Object result) {
      super("The transaction was marked rollback-only", null, false, false);
      this.result = result;
    }
  }
}
