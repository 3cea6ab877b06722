package dev.idempotency.internal.execution;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.Mode;
import dev.idempotency.ResultPolicy;
import dev.idempotency.internal.observation.IdempotencyListener;
import dev.idempotency.internal.request.IdempotentRequest;
import dev.idempotency.internal.store.OwnerTokens;
import dev.idempotency.internal.store.RenewalBatcher;
import dev.idempotency.internal.store.StoreClient;
import dev.idempotency.internal.transaction.TransactionProvider;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoreConfigurationException;
import dev.idempotency.spi.TransactionalStore;
import java.lang.reflect.Type;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.MDC;

/** The settings and collaborators that all calls of one operation share. Immutable. */
final class OperationContext {

  private static final Pattern TRACE_ID = Pattern.compile("[!-~]{1,64}");

  private static final String IF_NOT_ROUTING =
      " If the DataSource does not route, set idempotency.jdbc.routing=false.";

  final OperationSettings settings;
  final boolean hasResult;
  final IdempotencyLimits limits;
  final IdempotencyListener listener;
  final StoreClient client;
  final RenewalBatcher renewals;
  final InFlightRegistry inFlightCalls;
  final TransactionProvider transactions;
  final OutcomeSerializer serializer;
  final DuplicateResolver duplicateResolver;
  final StepRegistry steps;

  /** Whether this is the context of a step. Steps are not cached, since few are ever replayed. */
  final boolean isStep;

  /** Whether this is the context of a step that no attempt has started before. */
  final boolean isNewStep;

  /** Null if every call is leased. */
  final @Nullable TransactionalStore transactionalStore;

  private final ResultPolicy resultPolicy;
  private final Optional<TransactionalStore> storeAsTransactional;

  OperationContext(
      EngineSettings engine,
      OperationSettings settings,
      Type resultType,
      StoreClient client,
      RenewalBatcher renewals,
      InFlightRegistry inFlightCalls,
      TransactionProvider transactions) {
    this.settings = settings;
    this.hasResult = resultType != void.class && resultType != Void.class;
    this.limits = engine.limits();
    this.listener = engine.listener();
    this.resultPolicy = engine.resultPolicy();
    this.client = client;
    this.renewals = renewals;
    this.inFlightCalls = inFlightCalls;
    this.transactions = transactions;
    this.serializer =
        new OutcomeSerializer(
            engine.codecs().forOperation(resultType, List.copyOf(settings.replayFor)),
            engine.encryptor(),
            client.getStore().getCapabilities().maxOutcomeBytes());
    this.duplicateResolver = new DuplicateResolver(settings, serializer);
    this.steps = new StepRegistry(engine, this);
    this.isStep = false;
    this.isNewStep = false;
    this.storeAsTransactional = client.getStore().asTransactional();
    boolean spansRoutes =
        settings.mode == Mode.AUTO && transactions.spansRoutes() && isRoutingDataSource();
    this.transactionalStore =
        settings.mode == Mode.LEASED || settings.isHold() || spansRoutes
            ? null
            : storeAsTransactional.filter(transactions::isJoinableBy).orElse(null);
    if (transactionalStore == null) {
      checkLeasesSupported();
    }
    if (settings.isHold()) {
      checkDurability();
    }
  }

  private OperationContext(
      OperationContext template, IdempotencyListener stepListener, boolean isNewStep) {
    this.settings = template.settings;
    this.hasResult = template.hasResult;
    this.limits = template.limits;
    this.listener = stepListener;
    this.resultPolicy = template.resultPolicy;
    this.client = template.client;
    this.renewals = template.renewals;
    this.inFlightCalls = template.inFlightCalls;
    this.transactions = template.transactions;
    this.serializer = template.serializer;
    this.duplicateResolver = template.duplicateResolver;
    this.steps = template.steps;
    this.isStep = true;
    this.isNewStep = isNewStep;
    this.storeAsTransactional = template.storeAsTransactional;
    this.transactionalStore = template.transactionalStore;
  }

  /** Returns a copy for one execution of a step, which reports to {@code stepListener}. */
  OperationContext forStep(IdempotencyListener stepListener, boolean isNewStep) {
    return new OperationContext(this, stepListener, isNewStep);
  }

  void loadIntoCaches(RecordId id, int outcomeBytes) {
    if (!isStep) {
      client.getCaches().load(id, outcomeBytes);
    }
  }

  /** Throws if the call could have its effect in a transaction that its record does not follow. */
  void verifySingleTransaction() {
    if (!isStep
        && settings.mode != Mode.TRANSACTIONAL) { // That mode names the store's transaction.
      transactions.verifySingleTransaction(settings.name);
    }
  }

  boolean isRoutingDataSource() {
    return storeAsTransactional.isPresent() && storeAsTransactional.get().isRoutingDataSource();
  }

  /** Whether {@code result} is to be stored, by the operation's {@code unless} and the policy. */
  boolean isFinalResult(@Nullable Object result) {
    return !hasResult || (!settings.unless.test(result) && resultPolicy.isFinal(result));
  }

  /** The record outlives its lease by the TTL, so that an abandoned attempt stays visible. */
  List<Claim> createLeasedClaims(List<Acquisition> acquisitions) {
    if (transactionalStore != null) {
      checkLeasesSupported();
    }
    acquisitions.forEach(each -> checkLeaseScope(each.getRequest().id()));
    Duration ttl =
        settings.ttl == null || settings.isHold() ? null : settings.ttl.plus(settings.lease);
    return createClaims(
        acquisitions,
        settings.isHold() ? RecordStatus.HELD : RecordStatus.RUNNING,
        settings.lease,
        ttl);
  }

  /** Such a claim is visible only after the commit, so it has the status that is true by then. */
  List<Claim> createTransactionalClaims(List<Acquisition> acquisitions) {
    return createClaims(
        acquisitions, hasResult ? RecordStatus.SPENT : RecordStatus.COMPLETED, null, settings.ttl);
  }

  /**
   * Whether a transactional claim may be only a lock until its completion. A void call has no
   * completion, and a leased call of the same operation would not see the lock.
   */
  boolean mayReserveKeys() {
    return hasResult && (settings.mode == Mode.TRANSACTIONAL || transactions.isDeclared());
  }

  private static List<Claim> createClaims(
      List<Acquisition> acquisitions,
      RecordStatus status,
      @Nullable Duration lease,
      @Nullable Duration ttl) {
    String loggedTraceId = MDC.get("traceId");
    String traceId =
        loggedTraceId != null && TRACE_ID.matcher(loggedTraceId).matches() ? loggedTraceId : null;
    long owner = OwnerTokens.generateToken();
    List<Claim> claims = new ArrayList<>(acquisitions.size());
    for (Acquisition acquisition : acquisitions) {
      IdempotentRequest request = acquisition.getRequest();
      claims.add(new Claim(request.id(), request.hash(), owner, status, lease, ttl, traceId));
    }
    return claims;
  }

  void checkLeaseScope(RecordId id) {
    if (id.scope().isEmpty()
        && !settings.shared
        && storeAsTransactional.isPresent()
        && storeAsTransactional.get().requiresLeaseScope()) {
      throw new IdempotencyConfigurationException(
          "The leased records of all routes share one table, so %s could replay one tenant's result to another."
              .formatted(settings.name),
          "Set scope to the tenant, or to fixed text if keys are unique across routes."
              + IF_NOT_ROUTING);
    }
  }

  private void checkLeasesSupported() {
    if (settings.mode == Mode.TRANSACTIONAL) {
      throw new IdempotencyConfigurationException(
          "%s has mode=TRANSACTIONAL, but its store cannot join the transaction."
              .formatted(settings.name),
          "Use the jdbc store and a transaction manager on its DataSource, or another mode. A Mono or a suspending function needs the r2dbc store.");
    }
    if (transactionalStore != null && !transactionalStore.isLeaseTableSelected()) {
      throw new IdempotencyConfigurationException(
          "%s is called outside a transaction on a routing DataSource, so its record would be in another table than those of its transactional calls."
              .formatted(settings.name),
          "Set mode=LEASED, which does not change where the method's statements go.");
    }
    checkStoreSupportsLeases();
  }

  void checkStoreSupportsLeases() {
    Optional<String> reason =
        storeAsTransactional.flatMap(TransactionalStore::getLeaseUnsupportedReason);
    if (reason.isPresent()) {
      throw new IdempotencyConfigurationException(
          "%s needs a lease, which its store does not support.".formatted(settings.name),
          reason.get());
    }
  }

  private void checkDurability() {
    try {
      client.getStore().requireDurability();
    } catch (StoreConfigurationException e) {
      throw new IdempotencyConfigurationException(
          "%s has onUncertain=HOLD. %s".formatted(settings.name, e.problem()),
          e.fix(),
          e.getCause());
    }
  }
}
