package dev.idempotency.spring.internal.identity;

import jakarta.persistence.EntityManagerFactory;
import jakarta.persistence.PersistenceException;
import java.util.Optional;
import org.hibernate.engine.spi.SessionFactoryImplementor;

/** Finds the CurrentTenantIdentifierResolver of a Hibernate SessionFactory. */
final class HibernateTenants {

  private HibernateTenants() {}

  static Optional<BoundaryDetector> createDetector(String beanName, EntityManagerFactory factory) {
    SessionFactoryImplementor sessionFactory;
    try {
      sessionFactory = factory.unwrap(SessionFactoryImplementor.class);
    } catch (PersistenceException _) {
      return Optional.empty(); // Another JPA provider.
    }
    return Optional.ofNullable(sessionFactory)
        .map(SessionFactoryImplementor::getCurrentTenantIdentifierResolver)
        .map(resolver ->
            new BoundaryDetector(
                "hibernate:" + beanName, resolver::resolveCurrentTenantIdentifier));
  }
}
