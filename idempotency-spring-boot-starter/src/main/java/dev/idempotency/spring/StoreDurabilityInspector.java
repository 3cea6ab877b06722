package dev.idempotency.spring;

import dev.idempotency.memory.MemoryStore;
import dev.idempotency.mongodb.MongoStore;
import dev.idempotency.redis.RedisStore;
import dev.idempotency.spi.IdempotencyStore;
import dev.idempotency.spi.StoreConfigurationException;
import dev.idempotency.spring.internal.aop.DurabilityInspector;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.jdbc.EmbeddedDatabaseConnection;

/** Asks each built-in store once whether its server keeps acknowledged writes. */
final class StoreDurabilityInspector implements DurabilityInspector {

  private static final Logger log = LoggerFactory.getLogger(StoreDurabilityInspector.class);

  private static final String DURABLE = "durable";
  private static final String NOT_DURABLE = "not durable";
  private static final String UNKNOWN = "durability unknown";

  private final IdempotencyProperties properties;
  private final ConfigurableListableBeanFactory beanFactory;
  private final Map<IdempotencyStore, String> descriptions = new ConcurrentHashMap<>();

  StoreDurabilityInspector(
      IdempotencyProperties properties, ConfigurableListableBeanFactory beanFactory) {
    this.properties = properties;
    this.beanFactory = beanFactory;
  }

  @Override
  public String describeDurability(IdempotencyStore store) {
    return descriptions.computeIfAbsent(store, this::inspectStore);
  }

  private String inspectStore(IdempotencyStore store) {
    if (store instanceof MemoryStore) {
      return NOT_DURABLE;
    }
    try {
      if (store.equals(beanFactory.getSingleton(StoreConfiguration.JDBC))) {
        if (properties.jdbc().allowDataLoss() || EmbeddedDatabases.isUsedByStore(beanFactory)) {
          return NOT_DURABLE;
        }
        store.requireDurability();
        // The store reads the server's settings on a lease connection.
        return store.asTransactional().orElseThrow().getLeaseUnsupportedReason().isPresent()
            ? UNKNOWN
            : DURABLE;
      }
      if (store.equals(beanFactory.getSingleton(StoreConfiguration.R2DBC))) {
        store.requireDurability();
        return properties.r2dbc().allowDataLoss() ? NOT_DURABLE : DURABLE;
      }
      if (store.equals(beanFactory.getSingleton(StoreConfiguration.REDIS))) {
        if (properties.redis().allowDataLoss()) {
          return NOT_DURABLE;
        }
        store.requireDurability();
        ((RedisStore) store).requireNoEviction();
        return DURABLE;
      }
      if (store instanceof MongoStore) {
        store.requireDurability();
        return DURABLE;
      }
      return UNKNOWN;
    } catch (StoreConfigurationException _) {
      return NOT_DURABLE;
    } catch (RuntimeException e) {
      log.debug("Could not read the durability settings of {}", store, e);
      return UNKNOWN;
    }
  }

  /** Loaded only if the JDBC store is configured. */
  private static final class EmbeddedDatabases {

    static boolean isUsedByStore(ConfigurableListableBeanFactory beanFactory) {
      return Stream.of(beanFactory.getDependenciesForBean(StoreConfiguration.JDBC))
          .map(beanFactory::getSingleton)
          .anyMatch(bean ->
              bean instanceof DataSource dataSource
                  && EmbeddedDatabaseConnection.isEmbedded(dataSource));
    }
  }
}
