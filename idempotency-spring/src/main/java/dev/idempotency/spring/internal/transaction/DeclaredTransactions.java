package dev.idempotency.spring.internal.transaction;

import dev.idempotency.spi.ReactiveTransactionalStore;
import dev.idempotency.spi.TransactionalStore;
import java.lang.reflect.Method;
import java.util.Set;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.BeanWrapper;
import org.springframework.beans.BeanWrapperImpl;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.TransactionManager;
import org.springframework.transaction.support.ResourceTransactionManager;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** Inspects the transaction that a method declares, at start-up and without a connection. */
public final class DeclaredTransactions {

  private static final Set<Integer> TRANSACTIONAL_PROPAGATIONS =
      Set.of(
          TransactionDefinition.PROPAGATION_REQUIRED,
          TransactionDefinition.PROPAGATION_REQUIRES_NEW,
          TransactionDefinition.PROPAGATION_NESTED,
          TransactionDefinition.PROPAGATION_MANDATORY);

  private DeclaredTransactions() {}

  /** Returns whether {@code method} always runs in a writable transaction that the store joins. */
  public static boolean isJoinedByStore(
      BeanFactory beanFactory, Method method, Class<?> targetClass, TransactionalStore store) {
    TransactionAdvice advice = TransactionAdvice.find(beanFactory, method, targetClass);
    if (advice == null
        || advice.attribute().isReadOnly()
        || !TRANSACTIONAL_PROPAGATIONS.contains(advice.attribute().getPropagationBehavior())) {
      return false;
    }
    TransactionManager manager = advice.determineManager(targetClass);
    if (manager instanceof ResourceTransactionManager resourceManager
        && store.joinsTransactionsOn(resourceManager.getResourceFactory())) {
      return true;
    }
    if (store instanceof ReactiveTransactionalStore reactive) {
      return reactive.getResourceKey().equals(findProperty(manager, "connectionFactory"));
    }
    return findProperty(manager, "dataSource") instanceof DataSource dataSource
        && Jdbc.isJoinedByStore(dataSource, store);
  }

  /** Managers have no common interface for their DataSource or ConnectionFactory. */
  private static @Nullable Object findProperty(@Nullable TransactionManager manager, String name) {
    if (manager == null) {
      return null;
    }
    BeanWrapper properties = new BeanWrapperImpl(manager);
    return properties.isReadableProperty(name) ? properties.getPropertyValue(name) : null;
  }

  /** Loaded only for a manager that has a DataSource. */
  private static final class Jdbc {

    /** Binds a holder as the manager would, so that the store applies its own matching rules. */
    static boolean isJoinedByStore(DataSource dataSource, TransactionalStore store) {
      Object previous = TransactionSynchronizationManager.unbindResourceIfPossible(dataSource);
      TransactionSynchronizationManager.bindResource(
          dataSource,
          new ConnectionHolder(() -> {
            throw new IllegalStateException("TransactionalStore.join must not use the connection");
          }));
      try {
        return store.join().isPresent();
      } finally {
        TransactionSynchronizationManager.unbindResource(dataSource);
        if (previous != null) {
          TransactionSynchronizationManager.bindResource(dataSource, previous);
        }
      }
    }
  }
}
