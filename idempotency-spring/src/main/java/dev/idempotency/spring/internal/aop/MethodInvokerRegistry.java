package dev.idempotency.spring.internal.aop;

import static java.util.Objects.requireNonNullElse;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.Idempotent;
import dev.idempotency.Mode;
import dev.idempotency.OperationOptions;
import dev.idempotency.RejectDuplicateSubmit;
import dev.idempotency.TenantResolver;
import dev.idempotency.engine.Engine;
import dev.idempotency.internal.execution.OperationExecutor;
import dev.idempotency.spi.IdempotencyStore;
import dev.idempotency.spi.ReactiveTransactionalStore;
import dev.idempotency.spi.TransactionalStore;
import dev.idempotency.spring.internal.aop.ReturnTypeResolver.ReturnKind;
import dev.idempotency.spring.internal.identity.SpringIdentityResolver;
import dev.idempotency.spring.internal.options.OptionParser;
import dev.idempotency.spring.internal.transaction.DeclaredTransactions;
import dev.idempotency.spring.internal.transaction.SpringTransactionProvider;
import dev.idempotency.spring.internal.transaction.TransactionTracker;
import java.lang.reflect.Type;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.config.ConfigurableBeanFactory;

/** Validates each annotated method once, and caches its invoker. */
final class MethodInvokerRegistry {

  private static final Logger log = LoggerFactory.getLogger(MethodInvokerRegistry.class);

  private final ConfigurableBeanFactory beanFactory;
  private final TransactionTracker tracker;
  private final Map<IdempotentMethodMetadata, MethodInvoker> invokerByMethod =
      new ConcurrentHashMap<>();
  private final Map<String, IdempotentMethodMetadata> methodByOperationName =
      new ConcurrentHashMap<>();

  MethodInvokerRegistry(ConfigurableBeanFactory beanFactory, TransactionTracker tracker) {
    this.beanFactory = beanFactory;
    this.tracker = tracker;
  }

  /** Returns the method's invoker. Creates it without a lock, because that may create beans. */
  MethodInvoker getInvoker(IdempotentMethodMetadata metadata) {
    MethodInvoker invoker = invokerByMethod.get(metadata);
    if (invoker == null) {
      metadata.validateProxyable();
      try {
        invoker = createInvoker(metadata);
      } catch (IdempotencyConfigurationException e) {
        throw new IdempotencyConfigurationException(
            "%s is invalid. %s".formatted(metadata.getDescription(), e.problem()),
            e.fix(),
            e.getCause());
      }
      invokerByMethod.putIfAbsent(metadata, invoker);
    }
    return invoker;
  }

  private MethodInvoker createInvoker(IdempotentMethodMetadata metadata) {
    Idempotent annotation = metadata.annotation();
    String name = metadata.getOperationName();
    IdempotentMethodMetadata conflictingMethod = methodByOperationName.putIfAbsent(name, metadata);
    if (conflictingMethod != null && !conflictingMethod.equals(metadata)) {
      throw new IdempotencyConfigurationException(
          "Its name '%s' is also used by %s, so they would replay each other's results."
              .formatted(name, conflictingMethod.method().toGenericString()),
          "Set a unique name on each with @Idempotent(name = ...).");
    }
    List<MethodInvokerFactory> factories = DefaultInvokerFactory.findFactories(metadata);
    if (annotation.key().isBlank() && factories.getFirst().requiresKeyExpression()) {
      throw new IdempotencyConfigurationException(
          "It has no key.",
          "Set key to an expression that identifies the call, as in key = \"#order.id\".");
    }
    HashedArgumentSelector argumentSelector = new HashedArgumentSelector(metadata, beanFactory);
    IdempotentExpressionEvaluator expressions =
        new IdempotentExpressionEvaluator(metadata, beanFactory);
    ParameterTypeValidator.rejectResponseCallbacks(metadata);
    if (!expressions.hasFingerprint() && factories.getFirst().hashesArguments(metadata)) {
      argumentSelector.validateHashedTypes(metadata);
    }
    if (expressions.isKeyedByRequestHash()) {
      validateRequestHashKey(annotation);
    }

    SpringTransactionProvider transactions = createTransactionProvider(metadata);
    Type storedType = factories.getFirst().resolveStoredType(metadata);
    RejectDuplicateSubmit submitGuard = metadata.submitGuard();
    OperationExecutor executor =
        beanFactory
            .getBean(Engine.class)
            .getRegistry()
            .createExecutor(
                name,
                submitGuard == null ? storedType : void.class,
                options -> {
                  applyAnnotation(options, annotation);
                  options.allowEviction(submitGuard != null);
                  factories.forEach(
                      factory -> factory.configureOptions(options, metadata, beanFactory));
                },
                transactions);
    if (annotation.mode() == Mode.TRANSACTIONAL) {
      verifyTransactionAvailable(metadata, executor, transactions);
    }
    verifyAndLogGuarantee(metadata, executor);
    MethodRequestFactory requestFactory =
        new MethodRequestFactory(executor, annotation, argumentSelector, expressions);
    if (submitGuard != null) {
      String message = requireNonNullElse(resolvePlaceholders(submitGuard.message()), "");
      return factories
          .getFirst()
          .createSubmitGuardInvoker(
              new SubmitGuard(metadata, requestFactory, message, beanFactory));
    }
    return factories.getFirst().createInvoker(metadata, requestFactory, transactions, beanFactory);
  }

  private void verifyTransactionAvailable(
      IdempotentMethodMetadata metadata,
      OperationExecutor executor,
      SpringTransactionProvider transactions) {
    if (!(executor.findTransactionalStore().orElse(null)
        instanceof ReactiveTransactionalStore store)) {
      var _ = transactions.getManager(); // Throws if there is no single manager.
    } else if (!DeclaredTransactions.isJoinedByStore(
        beanFactory, metadata.method(), metadata.type(), store)) {
      throw new IdempotencyConfigurationException(
          "Its mode is TRANSACTIONAL, but it declares no reactive transaction on the store's database.",
          "Add @Transactional with a manager on the store's ConnectionFactory, or use another mode.");
    }
  }

  private void verifyAndLogGuarantee(
      IdempotentMethodMetadata metadata, OperationExecutor executor) {
    Idempotent annotation = metadata.annotation();
    Optional<TransactionalStore> joinableStore = executor.findTransactionalStore();
    boolean transactional =
        annotation.mode() == Mode.TRANSACTIONAL
            || joinableStore
                .filter(store ->
                    DeclaredTransactions.isJoinedByStore(
                        beanFactory, metadata.method(), metadata.type(), store))
                .isPresent();
    if (!transactional) {
      // A key from an HTTP header has its caller as the scope.
      boolean unscoped =
          annotation.scope().isBlank()
              && !annotation.key().isBlank()
              && beanFactory.getBeanProvider(TenantResolver.class).getIfAvailable() == null;
      try {
        executor.verifyLeasedCalls(unscoped);
      } catch (IdempotencyConfigurationException e) {
        throw joinableStore.isEmpty()
            ? e
            : new IdempotencyConfigurationException(
                "It declares no transaction on the store's database. " + e.problem(),
                e.fix() + " Alternatively add @Transactional, or set mode = TRANSACTIONAL.");
      }
    }
    if (log.isInfoEnabled()) {
      IdempotencyStore store =
          beanFactory
              .getBean(Engine.class)
              .getRegistry()
              .getStoreClient(metadata.getOperationName())
              .getStore();
      log.info(
          "{}",
          executor.describe(
              transactional,
              beanFactory.getBean(DurabilityInspector.class).describeDurability(store)));
    }
  }

  private void validateRequestHashKey(Idempotent annotation) {
    if (annotation.ttl().isBlank()) {
      throw new IdempotencyConfigurationException(
          "It is keyed by #requestHash, but has no ttl, so an intentional repetition would be replayed until the default ttl expires.",
          "Set a short ttl, such as ttl = \"5s\".");
    }
    if (!annotation.shared()
        && annotation.scope().isBlank()
        && !beanFactory.getBean(SpringIdentityResolver.class).hasCallerSource()) {
      throw new IdempotencyConfigurationException(
          "It is keyed by #requestHash, but the application has no caller source, so different callers would share keys.",
          "Add Spring Security or a CallerResolver bean, or set scope, or set shared = true.");
    }
  }

  private void applyAnnotation(OperationOptions options, Idempotent annotation) {
    options
        .mode(annotation.mode())
        .onDuplicate(annotation.onDuplicate())
        .onUncertain(annotation.onUncertain())
        .shared(annotation.shared());
    Arrays.stream(annotation.replayFor()).forEach(options::replayFor);
    Arrays.stream(annotation.retryFor()).forEach(options::retryFor);
    OptionParser.apply(
        options,
        resolvePlaceholders(annotation.ttl()),
        resolvePlaceholders(annotation.lease()),
        resolvePlaceholders(annotation.maxWait()),
        resolvePlaceholders(annotation.store()));
  }

  private @Nullable String resolvePlaceholders(String attribute) {
    try {
      return beanFactory.resolveEmbeddedValue(attribute);
    } catch (IllegalArgumentException e) {
      throw new IdempotencyConfigurationException(
          e.getMessage() + ".", "Set the property, or add a default value to the placeholder.", e);
    }
  }

  private SpringTransactionProvider createTransactionProvider(IdempotentMethodMetadata metadata) {
    ReturnKind kind = ReturnTypeResolver.resolveKind(metadata);
    boolean reactive = kind == ReturnKind.MONO || kind == ReturnKind.SUSPENDING;
    SpringTransactionProvider transactions =
        SpringTransactionProvider.forMethod(
            tracker, beanFactory, metadata.method(), metadata.type(), reactive);
    if (metadata.annotation().mode() == Mode.TRANSACTIONAL && transactions.isReadOnly()) {
      throw new IdempotencyConfigurationException(
          "Its mode is TRANSACTIONAL, but a read-only transaction cannot write the record.",
          "Remove readOnly, or use another mode.");
    }
    return transactions;
  }
}
