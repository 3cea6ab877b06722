package dev.idempotency.spring;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.internal.execution.StoreSelection;
import dev.idempotency.internal.store.CacheLayer;
import dev.idempotency.internal.store.StoreBinding;
import dev.idempotency.jdbc.JdbcStore;
import dev.idempotency.memory.MemoryStore;
import dev.idempotency.mongodb.MongoStore;
import dev.idempotency.r2dbc.R2dbcStore;
import dev.idempotency.redis.RedisStore;
import dev.idempotency.spi.IdempotencyStore;
import dev.idempotency.spi.StoreConfigurationException;
import dev.idempotency.spi.TransactionalStore;
import dev.idempotency.spring.internal.aop.SubmitGuard;
import dev.idempotency.spring.internal.options.OptionParser;
import dev.idempotency.spring.internal.transaction.TransactionTracker;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanCreationException;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.util.ClassUtils;
import org.springframework.util.StringUtils;

/** Resolves a store name to its bean and its cache layers. */
final class StoreResolver implements SmartInitializingSingleton, AutoCloseable {

  /**
   * Wraps a Redis store whose server may evict, so that it is not a candidate {@code
   * IdempotencyStore} bean.
   */
  record RedisCacheStore(RedisStore store) implements AutoCloseable {
    @Override
    public void close() {
      store.close();
    }
  }

  private static final String LAYERED = "layered";
  private static final Duration MIN_STARTUP_TIMEOUT = Duration.ofSeconds(20);

  /** The bean that replaces every store. {@code @AutoConfigureIdempotency} defines it in tests. */
  private static final String OVERRIDE = "idempotencyStoreOverride";

  private static final Set<String> BUILT_IN =
      Set.of(
          StoreConfiguration.JDBC,
          StoreConfiguration.R2DBC,
          StoreConfiguration.REDIS,
          StoreConfiguration.MONGODB,
          StoreConfiguration.MEMORY);

  private final @Nullable String defaultName;
  private final IdempotencyProperties.LocalCache localCache;
  private final Map<List<Object>, CacheLayer> cacheLayers = new ConcurrentHashMap<>();
  private final TransactionTracker tracker;
  private final ConfigurableListableBeanFactory beanFactory;
  private final Duration startupTimeout;
  private volatile boolean hasEvictableOperation;

  /** Whether Redis has passed the eviction check, or the check is disabled. */
  private volatile boolean evictionAccepted;

  StoreResolver(
      IdempotencyProperties properties,
      TransactionTracker tracker,
      ConfigurableListableBeanFactory beanFactory) {
    String defaultName = properties.store();
    this.localCache = properties.localCache();
    this.defaultName = StringUtils.hasText(defaultName) ? defaultName.strip() : null;
    this.tracker = tracker;
    this.evictionAccepted = properties.redis().allowEviction();
    this.startupTimeout = Collections.max(List.of(properties.timeout(), MIN_STARTUP_TIMEOUT));
    this.beanFactory = beanFactory;
  }

  /**
   * Validates {@code idempotency.store} at start-up, even if no operation uses it. The requirements
   * on Redis do not apply to double-submit guards.
   */
  @Override
  public void afterSingletonsInstantiated() {
    if (defaultName != null
        && !beanFactory.containsSingleton(StoreConfiguration.REDIS_SUBMIT_GUARD)) {
      var _ = selectStore(new StoreSelection(defaultName, hasEvictableOperation));
    }
  }

  /**
   * Returns the store of an operation, or throws if it may evict records that the operation needs.
   */
  StoreBinding selectStore(StoreSelection selection) {
    try {
      StoreBinding binding = resolveStore(selection.name());
      if (selection.allowEviction()) {
        hasEvictableOperation = true;
      } else if (!evictionAccepted
          && binding.store().equals(beanFactory.getSingleton(StoreConfiguration.REDIS))) {
        ((RedisStore) binding.store()).requireNoEviction(startupTimeout);
        evictionAccepted = true;
      }
      return binding;
    } catch (StoreConfigurationException e) {
      throw new IdempotencyConfigurationException(e.problem(), e.fix(), e.getCause());
    }
  }

  /** Returns the store with {@code name}, or the default store if {@code name} is null. */
  private StoreBinding resolveStore(@Nullable String name) {
    if (beanFactory.containsBean(OVERRIDE)) {
      return StoreBinding.of(getStoreBean(OVERRIDE));
    }
    if (SubmitGuard.STORE.equals(name)) {
      return resolveSubmitGuardStore();
    }
    String storeName = name == null ? defaultName : name;
    try {
      StoreBinding binding =
          LAYERED.equalsIgnoreCase(storeName)
              ? createLayeredBinding()
              : StoreBinding.of(
                  getStoreBean(
                      storeName == null ? findDefaultBeanName() : resolveBeanName(storeName)));
      return localCache.enabled() && !(binding.store() instanceof MemoryStore)
          ? binding.withCache(
              cacheLayers.computeIfAbsent(List.of(binding), _ -> createLocalCache(binding.store())))
          : binding;
    } catch (BeanCreationException | StoreConfigurationException e) {
      StoreConfigurationException cause = findCause(e, StoreConfigurationException.class);
      if (cause == null) {
        throw e;
      }
      throw new IdempotencyConfigurationException(cause.problem(), cause.fix(), cause.getCause());
    }
  }

  /**
   * Selects the store of {@code @RejectDuplicateSubmit}, whose records live for seconds. Without a
   * selected store it prefers Redis, then an existing table, or R2DBC or MongoDB if there is no
   * DataSource.
   */
  private StoreBinding resolveSubmitGuardStore() {
    boolean selected =
        defaultName != null || !BUILT_IN.containsAll(getBeanNames(IdempotencyStore.class));
    if (beanFactory.containsBean(StoreConfiguration.REDIS)
        && (!selected || "redis".equalsIgnoreCase(defaultName))) {
      return StoreBinding.of(
          getDependency(StoreConfiguration.REDIS_SUBMIT_GUARD, RedisCacheStore.class).store());
    }
    boolean hasOnlyOtherDatabase =
        !beanFactory.containsBean(StoreConfiguration.JDBC)
            && (beanFactory.containsBean(StoreConfiguration.R2DBC)
                || beanFactory.containsBean(StoreConfiguration.MONGODB));
    return selected || hasOnlyOtherDatabase ? resolveStore(null) : resolveJdbcGuardStore();
  }

  private StoreBinding resolveJdbcGuardStore() {
    String reason = "The application has neither Redis nor a database.";
    if (beanFactory.containsBean(StoreConfiguration.JDBC)) {
      try {
        StoreBinding jdbc = resolveStore("jdbc");
        Optional<String> leaseUnsupportedReason =
            jdbc.store().asTransactional().flatMap(TransactionalStore::getLeaseUnsupportedReason);
        if (leaseUnsupportedReason.isEmpty()) {
          return jdbc;
        }
        reason = leaseUnsupportedReason.get();
      } catch (IdempotencyConfigurationException | BeanCreationException e) {
        IdempotencyConfigurationException cause =
            findCause(e, IdempotencyConfigurationException.class);
        if (cause == null) {
          throw e;
        }
        reason = cause.problem();
      }
    }
    throw new IdempotencyConfigurationException(
        "There is no store that all instances share. " + reason,
        "Add spring-boot-starter-data-redis, or create the table of the jdbc store. If only one instance runs, set idempotency.store=memory.");
  }

  private static <T extends Throwable> @Nullable T findCause(Throwable failure, Class<T> type) {
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (type.isInstance(cause)) {
        return type.cast(cause);
      }
    }
    return null;
  }

  private IdempotencyStore getStoreBean(String name) {
    IdempotencyStore store = getDependency(name, IdempotencyStore.class);
    if (store instanceof TransactionalStore transactional) {
      tracker.registerStore(transactional);
    }
    return store;
  }

  /**
   * Returns the bean, and registers a dependency so that it is closed after the engine and the
   * caches.
   */
  private <T> T getDependency(String name, Class<T> type) {
    T bean = beanFactory.getBean(name, type);
    beanFactory.registerDependentBean(name, IdempotencyAutoConfiguration.STORES);
    return bean;
  }

  private StoreBinding createLayeredBinding() {
    IdempotencyStore jdbcStore = getStoreBean(resolveBeanName("jdbc"));
    if (!beanFactory.containsBean(StoreConfiguration.REDIS_CACHE)) {
      throw new IdempotencyConfigurationException(
          "The store 'layered' has no Redis connection factory.",
          "Add spring-boot-starter-data-redis.");
    }
    IdempotencyStore cacheStore =
        getDependency(StoreConfiguration.REDIS_CACHE, RedisCacheStore.class).store();
    return StoreBinding.of(jdbcStore)
        .withCache(
            cacheLayers.computeIfAbsent(
                List.of(cacheStore, jdbcStore),
                _ -> CacheLayer.createShared(jdbcStore, cacheStore)));
  }

  private CacheLayer createLocalCache(IdempotencyStore store) {
    if (!ClassUtils.isPresent(
        "com.github.benmanes.caffeine.cache.Caffeine", beanFactory.getBeanClassLoader())) {
      throw new IdempotencyConfigurationException(
          "idempotency.local-cache needs Caffeine.", "Add com.github.ben-manes.caffeine:caffeine.");
    }
    return CacheLayer.createLocal(
        store,
        OptionParser.parseBytes("idempotency.local-cache.max-size", localCache.maxSize()),
        OptionParser.parseDuration("idempotency.local-cache.ttl", localCache.ttl()));
  }

  @Override
  public void close() {
    cacheLayers.values().forEach(CacheLayer::close);
  }

  private String resolveBeanName(String name) {
    return switch (name.toLowerCase(Locale.ROOT)) {
      case "jdbc" ->
          findBeanName(JdbcStore.class, name, "Add spring-boot-starter-jdbc and a database.");
      case "r2dbc" ->
          findBeanName(
              R2dbcStore.class, name, "Add spring-boot-starter-data-r2dbc and a database.");
      case "redis" -> findBeanName(RedisStore.class, name, "Add spring-boot-starter-data-redis.");
      case "mongodb" ->
          findBeanName(MongoStore.class, name, "Add spring-boot-starter-data-mongodb.");
      case "memory" -> findBeanName(MemoryStore.class, name, "Define a MemoryStore bean.");
      default -> {
        if (!getBeanNames(IdempotencyStore.class).contains(name)) {
          throw new IdempotencyConfigurationException(
              "There is no store named '%s'.".formatted(name),
              "Use jdbc, r2dbc, redis, mongodb, layered, memory, or the name of an IdempotencyStore bean.");
        }
        yield name;
      }
    };
  }

  private String findBeanName(Class<? extends IdempotencyStore> type, String name, String fix) {
    List<String> beanNames = getBeanNames(type);
    if (beanNames.isEmpty()) {
      throw new IdempotencyConfigurationException(
          "The store '%s' is not set up.".formatted(name), fix);
    }
    return requireSingleCandidate(beanNames);
  }

  /**
   * A custom store bean takes precedence. The memory store is never the default, because it is not
   * durable.
   */
  private String findDefaultBeanName() {
    List<String> candidates = new ArrayList<>(getBeanNames(IdempotencyStore.class));
    candidates.remove(StoreConfiguration.MEMORY);
    if (!BUILT_IN.containsAll(candidates)) {
      candidates.removeAll(BUILT_IN);
    }
    if (candidates.contains(StoreConfiguration.JDBC)
        || candidates.contains(StoreConfiguration.REDIS)) {
      // The application's records may already be in one of those two.
      candidates.removeAll(List.of(StoreConfiguration.R2DBC, StoreConfiguration.MONGODB));
    }
    if (candidates.isEmpty()) {
      throw new IdempotencyConfigurationException(
          "There is no store for idempotency records.",
          "Add spring-boot-starter-jdbc and a database, spring-boot-starter-data-redis,"
              + " spring-boot-starter-data-r2dbc or spring-boot-starter-data-mongodb. For tests, set idempotency.store to memory.");
    }
    return requireSingleCandidate(candidates);
  }

  private static String requireSingleCandidate(List<String> candidates) {
    if (candidates.size() > 1) {
      List<String> names =
          candidates.stream()
              .map(name -> BUILT_IN.contains(name) ? name.replace("IdempotencyStore", "") : name)
              .sorted()
              .toList();
      throw new IdempotencyConfigurationException(
          "Several stores could keep its records: %s.".formatted(names),
          "Set idempotency.store to one of them.");
    }
    return candidates.getFirst();
  }

  private List<String> getBeanNames(Class<?> type) {
    return List.of(beanFactory.getBeanNamesForType(type, true, false));
  }
}
