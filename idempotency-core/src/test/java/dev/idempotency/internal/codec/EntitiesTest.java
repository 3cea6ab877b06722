package dev.idempotency.internal.codec;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.UnstorableResultException;
import jakarta.persistence.ElementCollection;
import jakarta.persistence.Entity;
import jakarta.persistence.FetchType;
import jakarta.persistence.Id;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.OneToMany;
import jakarta.persistence.Version;
import java.io.InputStream;
import java.lang.invoke.MethodHandles;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.hibernate.Hibernate;
import org.hibernate.SessionFactory;
import org.hibernate.bytecode.enhance.spi.DefaultEnhancementContext;
import org.hibernate.bytecode.enhance.spi.Enhancer;
import org.hibernate.bytecode.internal.bytebuddy.BytecodeProviderImpl;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class EntitiesTest {

  @Entity(name = "Customer")
  static class Customer {
    @Id Long id;
    String name;

    @OneToMany(mappedBy = "customer")
    List<Purchase> purchases = new ArrayList<>();
  }

  @Entity(name = "Purchase")
  static class Purchase {
    @Id Long id;
    @Version int version;
    BigDecimal total;

    @ManyToOne(fetch = FetchType.LAZY)
    Customer customer;

    @ElementCollection Set<String> tags = new HashSet<>();
  }

  private static SessionFactory sessionFactory;
  private static Class<?> contractClass;

  private final OutcomeCodec codec = CodecTestSupport.createCodec(Purchase.class);

  @BeforeAll
  static void startDatabase() throws Exception {
    contractClass = defineEnhancedClass(EntitiesTest.class.getPackageName() + ".EnhancedContract");
    sessionFactory =
        new org.hibernate.cfg.Configuration()
            .addAnnotatedClass(Customer.class)
            .addAnnotatedClass(Purchase.class)
            .addAnnotatedClass(contractClass)
            .setProperty("jakarta.persistence.jdbc.url", "jdbc:h2:mem:entities;DB_CLOSE_DELAY=-1")
            .setProperty("hibernate.hbm2ddl.auto", "create")
            .buildSessionFactory();
    sessionFactory.inTransaction(session -> {
      Customer customer = new Customer();
      customer.id = 1L;
      customer.name = "Acme";
      session.persist(customer);
      Purchase purchase = new Purchase();
      purchase.id = 2L;
      purchase.customer = customer;
      purchase.tags.add("gift");
      session.persist(purchase);
      session
          .createNativeMutationQuery(
              "insert into EnhancedContract (id, terms) values (3, 'net 30')")
          .executeUpdate();
    });
  }

  /**
   * Defines the enhanced class, as Hibernate's build plugin would. The class must not be loaded
   * earlier.
   */
  private static Class<?> defineEnhancedClass(String name) throws Exception {
    try (InputStream classFile =
        EntitiesTest.class.getResourceAsStream("/" + name.replace('.', '/') + ".class")) {
      Enhancer enhancer = new BytecodeProviderImpl().getEnhancer(new DefaultEnhancementContext());
      return MethodHandles.lookup().defineClass(enhancer.enhance(name, classFile.readAllBytes()));
    }
  }

  @AfterAll
  static void stopDatabase() {
    sessionFactory.close();
  }

  @Test
  void loadsLazyAssociationsAndReplaysPlainObjects() {
    byte[] stored =
        sessionFactory.fromTransaction(session -> {
          Purchase purchase = session.find(Purchase.class, 2L);
          purchase.total = new BigDecimal("1.10");
          session.flush();
          assertThat(Hibernate.isInitialized(purchase.customer)).isFalse();
          return codec.encodeResult(purchase);
        });

    Purchase replayed = (Purchase) codec.decodeResult(stored);

    assertThat(replayed.version).isOne();
    assertThat(replayed.total).isEqualTo(new BigDecimal("1.10"));
    assertThat(replayed.tags).containsExactly("gift");
    assertThat(replayed.customer).isExactlyInstanceOf(Customer.class);
    assertThat(replayed.customer.name).isEqualTo("Acme");
    assertThat(replayed.customer.purchases).singleElement().isSameAs(replayed);
  }

  @Test
  void loadsLazyFieldOfEnhancedEntity() {
    OutcomeCodec contractCodec = CodecTestSupport.createCodec(contractClass);
    byte[] stored =
        sessionFactory.fromTransaction(session -> {
          Object found = session.find(contractClass, 3L);
          assertThat(Hibernate.isPropertyInitialized(found, "terms")).isFalse();
          return contractCodec.encodeResult(found);
        });

    assertThat(contractCodec.decodeResult(stored)).hasFieldOrPropertyWithValue("terms", "net 30");
  }

  @Test
  void supportsProxyAsResult() {
    byte[] stored =
        sessionFactory.fromTransaction(
            session -> codec.encodeResult(session.getReference(Purchase.class, 2L)));

    Purchase replayed = (Purchase) codec.decodeResult(stored);

    assertThat(replayed.id).isEqualTo(2L);
    assertThat(replayed.customer.purchases).singleElement().isSameAs(replayed);
  }

  @Test
  void reportsDetachedLazyAssociation() {
    Purchase detached = sessionFactory.fromTransaction(session -> session.find(Purchase.class, 2L));

    assertThatThrownBy(() -> codec.encodeResult(detached))
        .isInstanceOf(UnstorableResultException.class)
        .hasMessageContainingAll("Purchase.customer", "LazyInitializationException");
  }
}
