package dev.idempotency.spring.internal.transaction;

import jakarta.persistence.EntityManager;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.TransactionState;
import org.springframework.dao.support.DataAccessUtils;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.orm.jpa.DefaultJpaDialect;
import org.springframework.orm.jpa.EntityManagerFactoryInfo;
import org.springframework.orm.jpa.EntityManagerHolder;
import org.springframework.orm.jpa.JpaDialect;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.ResourceTransactionManager;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.util.ClassUtils;

/**
 * The entity managers and connections of the thread's transaction, where those APIs are present.
 */
final class TransactionResources {

  private static final boolean JPA =
      isPresent("org.springframework.orm.jpa.EntityManagerHolder")
          && isPresent("jakarta.persistence.EntityManager");
  private static final boolean HIBERNATE = isPresent("org.hibernate.engine.spi.SessionImplementor");
  private static final boolean JDBC =
      isPresent("org.springframework.jdbc.datasource.ConnectionHolder");

  private static final boolean POSTGRESQL = JDBC && isPresent("org.postgresql.core.BaseConnection");

  private TransactionResources() {}

  private static boolean isPresent(String className) {
    return ClassUtils.isPresent(className, TransactionResources.class.getClassLoader());
  }

  static void flushEntities() {
    if (JPA) {
      Jpa.flushAll();
    }
  }

  static void flushEntitiesOf(@Nullable Object result) {
    if (JPA && HIBERNATE) {
      Jpa.flushResult(result);
    } else {
      flushEntities();
    }
  }

  /**
   * Returns whether all connections are still valid, in which case a failed commit was rejected by
   * the database.
   */
  static boolean areConnected() {
    return !JDBC
        || TransactionSynchronizationManager.getResourceMap().values().stream()
            .allMatch(Jdbc::isConnected);
  }

  /** Returns the JDBC connections that Spring's transactions have bound to the thread. */
  static Stream<Connection> getConnections() {
    return JDBC
        ? TransactionSynchronizationManager.getResourceMap().values().stream()
            .flatMap(Jdbc::getConnection)
        : Stream.empty();
  }

  /** Returns the connection of {@code dataSource} that is bound to the thread, if any. */
  static Stream<Connection> getConnections(DataSource dataSource) {
    return Stream.ofNullable(TransactionSynchronizationManager.getResource(dataSource))
        .flatMap(Jdbc::getConnection);
  }

  /** Returns the DataSource of a JDBC or JPA {@code manager}, or null. */
  static @Nullable DataSource findDataSource(PlatformTransactionManager manager) {
    Object resource =
        manager instanceof ResourceTransactionManager resourceManager
            ? resourceManager.getResourceFactory()
            : null;
    if (JPA && resource instanceof EntityManagerFactoryInfo factory) {
      return factory.getDataSource();
    }
    return resource instanceof DataSource dataSource ? dataSource : null;
  }

  /** Throws if a commit on one of {@code connections} would return normally but roll back. */
  static void checkNotAborted(Stream<? extends Connection> connections) {
    if (POSTGRESQL && connections.anyMatch(PostgreSql::isAborted)) {
      throw new IllegalStateException(
          "PostgreSQL aborted this transaction after a failed statement, and would commit nothing. Rethrow that exception, or set a savepoint before the statement.");
    }
  }

  private static final class PostgreSql {

    /** The driver knows the state without a round trip. */
    static boolean isAborted(Connection connection) {
      try {
        return connection.isWrapperFor(BaseConnection.class)
            && connection.unwrap(BaseConnection.class).getTransactionState()
                == TransactionState.FAILED;
      } catch (SQLException _) {
        return false; // The commit will fail on it too.
      }
    }
  }

  private static final class Jpa {

    static void flushAll() {
      flushEach(EntityManager::flush);
    }

    static void flushResult(@Nullable Object result) {
      flushEach(entityManager -> ResultFlusher.flush(entityManager, result));
    }

    private static void flushEach(Consumer<EntityManager> action) {
      // A copy, since entity listeners may bind more.
      Map.copyOf(TransactionSynchronizationManager.getResourceMap())
          .values()
          .forEach(resource -> flush(resource, action));
    }

    private static void flush(Object resource, Consumer<EntityManager> action) {
      EntityManager entityManager =
          resource instanceof EntityManagerHolder holder ? findTransactional(holder) : null;
      if (entityManager == null) {
        return;
      }
      try {
        action.accept(entityManager);
      } catch (RuntimeException e) {
        // Throws the same exception type that the commit would have thrown.
        JpaDialect dialect =
            entityManager.getEntityManagerFactory() instanceof EntityManagerFactoryInfo info
                ? info.getJpaDialect()
                : null;
        throw DataAccessUtils.translateIfNecessary(
            e, dialect == null ? new DefaultJpaDialect() : dialect);
      }
    }

    /**
     * Under open-in-view the holder has Spring's proxy for an application-managed entity manager,
     * whose {@code isJoinedToTransaction} is false in a transaction of {@code
     * JpaTransactionManager}.
     */
    private static @Nullable EntityManager findTransactional(EntityManagerHolder holder) {
      try {
        EntityManager entityManager = holder.getEntityManager();
        return entityManager.isJoinedToTransaction() || entityManager.getTransaction().isActive()
            ? entityManager
            : null;
      } catch (IllegalStateException _) {
        return null; // The holder has no entity manager, or a JTA one that has not joined.
      }
    }
  }

  private static final class Jdbc {

    static Stream<Connection> getConnection(Object resource) {
      return resource instanceof ConnectionHolder holder && holder.getConnectionHandle() != null
          ? Stream.of(holder.getConnection())
          : Stream.empty();
    }

    static boolean isConnected(Object resource) {
      try {
        return !(resource instanceof ConnectionHolder holder)
            || holder.getConnectionHandle() == null
            || holder.getConnection().isValid(1);
      } catch (SQLException | RuntimeException _) {
        return false;
      }
    }
  }
}
