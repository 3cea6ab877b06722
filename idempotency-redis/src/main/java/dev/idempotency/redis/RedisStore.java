package dev.idempotency.redis;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.IdempotencyStore;
import dev.idempotency.spi.PermanentStoreException;
import dev.idempotency.spi.RecordId;
import dev.idempotency.spi.StoreCapabilities;
import dev.idempotency.spi.StoreConfigurationException;
import dev.idempotency.spi.StoredRecord;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.dao.DataAccessException;
import org.springframework.data.redis.connection.RedisConnectionFactory;

/**
 * Stores each record as one string on Redis 6.2 or later, or on Valkey.
 *
 * <p>A key runs again if the server loses its record: by eviction, in a crash before the record
 * reaches the disk, or in a failover before it reaches the replica. {@link #requireNoEviction()},
 * {@link #requireDurability} and {@code minReplicas} guard against these.
 *
 * <p>With Lettuce and Jedis the store opens dedicated connections with the factory's settings, so
 * it never waits for the application's pool, and works after the factory has stopped. With no
 * client does it join the application's {@code MULTI}.
 */
public final class RedisStore implements IdempotencyStore, AutoCloseable {

  /** The first request of a client includes class loading and can exceed the store timeout. */
  private static final Duration MIN_STARTUP_TIMEOUT = Duration.ofSeconds(20);

  private static final int MAX_STRING_BYTES = 512 * 1024 * 1024;

  /** The clients pipeline concurrent calls, and merged calls would share a failed cluster node. */
  private static final StoreCapabilities CAPABILITIES =
      new StoreCapabilities(
          1, StoreCapabilities.UNLIMITED, MAX_STRING_BYTES - RecordFormat.MAX_METADATA_BYTES);

  private final String keyPrefix;
  private final Duration timeout;
  private final int minReplicas;
  private final RedisConnector connector;
  private final RedisExecutor executor;

  /** Has its own connections, so that a renewal never queues behind a large outcome or a WAIT. */
  private final RedisExecutor renewalExecutor;

  private final NativeCommands nativeCommands;
  private final ScriptCommands scriptCommands;

  private volatile boolean durabilityAccepted;

  /** Creates a store that waits for no replica. */
  public RedisStore(RedisConnectionFactory factory, String keyPrefix, Duration timeout) {
    this(factory, keyPrefix, timeout, 0);
  }

  /**
   * Creates a store, which connects on first use.
   *
   * @param keyPrefix the prefix of every key
   * @param timeout the maximum duration of a call, including connecting
   * @param minReplicas how many replicas must acknowledge a claim or an outcome within a third of
   *     {@code timeout}. With fewer, the call fails, so an unacknowledged claim never wins.
   * @throws StoreConfigurationException if {@code minReplicas} is negative or unsupported by the
   *     client, or if {@code factory} may route by thread
   */
  public RedisStore(
      RedisConnectionFactory factory, String keyPrefix, Duration timeout, int minReplicas) {
    this(factory, keyPrefix, timeout, minReplicas, false);
  }

  /**
   * Creates a store, optionally for a factory whose type does not rule out routing by thread.
   *
   * @param declaredNonRouting true if one keyspace is correct for all callers: the factory does not
   *     route by thread, or every operation has the tenant in its scope
   * @throws StoreConfigurationException if {@code declaredNonRouting} is false and {@code factory}
   *     may route by thread
   */
  public RedisStore(
      RedisConnectionFactory factory,
      String keyPrefix,
      Duration timeout,
      int minReplicas,
      boolean declaredNonRouting) {
    requireNonNull(factory, "factory");
    if (!timeout.isPositive()) {
      throw new IllegalArgumentException("The store timeout must be positive, but is " + timeout);
    }
    if (!declaredNonRouting) {
      RoutingDetector.requireNonRouting(factory);
    }
    this.keyPrefix = requireNonNull(keyPrefix, "keyPrefix");
    this.timeout = timeout;
    this.minReplicas = minReplicas;
    this.connector =
        RedisConnector.create(factory, timeout, new ReplicationPolicy(minReplicas, timeout));
    this.executor = new RedisExecutor(connector, timeout);
    this.renewalExecutor = new RedisExecutor(connector, timeout);
    ClaimValueCache claimValues = new ClaimValueCache();
    this.nativeCommands = new NativeCommands(keyPrefix, claimValues);
    this.scriptCommands = new ScriptCommands(keyPrefix, claimValues);
  }

  /**
   * Checks that no primary can evict a live record.
   *
   * @throws StoreConfigurationException if a primary can, or does not report its policy
   * @throws org.springframework.dao.DataAccessException if a primary is unreachable
   */
  public void requireNoEviction() {
    requireNoEviction(timeout);
  }

  /** Like {@link #requireNoEviction()}, with {@code checkTimeout} instead of the store timeout. */
  public void requireNoEviction(Duration checkTimeout) {
    validatePrimaries(checkTimeout, ServerValidator::requireNoEviction);
  }

  /**
   * Makes {@link #requireDurability} accept a server that loses records in a crash or a failover.
   */
  public void allowDataLoss() {
    durabilityAccepted = true;
  }

  /**
   * Checks that every primary has an append-only file with {@code appendfsync always}, and that
   * {@code minReplicas} is positive if it has replicas. A successful check is not repeated. The
   * timeout is 20 seconds or the store's, whichever is longer.
   *
   * @throws StoreConfigurationException if the check fails or a primary denies {@code INFO} or
   *     {@code CONFIG GET}, unless {@link #allowDataLoss} was called
   */
  @Override
  public void requireDurability() {
    if (!durabilityAccepted) {
      validatePrimaries(
          getStartupTimeout(),
          primary -> {
            ServerValidator.requireAppendOnlyFile(primary);
            ServerValidator.requireSynchronousFsync(primary);
            if (minReplicas == 0) {
              ServerValidator.requireNoReplicas(primary);
            }
          });
      durabilityAccepted = true;
    }
  }

  /**
   * Stores {@code name} as the owner of the key prefix, with no expiry, unless it has an owner. The
   * timeout is that of {@link #requireDurability}.
   *
   * @return the owner's name, which differs from {@code name} if another application registered
   *     first
   */
  public String registerApplication(String name) {
    return runApplicationScript(List.of(name.getBytes(UTF_8))).orElseThrow();
  }

  /** Returns the name that {@link #registerApplication} stored for the key prefix. */
  public Optional<String> findApplication() {
    return runApplicationScript(List.of());
  }

  private Optional<String> runApplicationScript(List<byte[]> arguments) {
    // Differs from every record's key, in which the operation has no unescaped percent sign.
    byte[] key = (keyPrefix + "%application").getBytes(UTF_8);
    RedisExecutor temporaryExecutor = new RedisExecutor(connector, getStartupTimeout());
    try {
      return temporaryExecutor.executeScript(LuaScript.APPLICATION, key, arguments)
              instanceof byte[] name
          ? Optional.of(new String(name, UTF_8))
          : Optional.empty();
    } finally {
      var _ = temporaryExecutor.close();
    }
  }

  private void validatePrimaries(Duration checkTimeout, Consumer<PrimaryNode> validation) {
    RedisDeadline deadline = new RedisDeadline(checkTimeout);
    RedisExecutor temporaryExecutor = new RedisExecutor(connector, checkTimeout);
    try {
      deadline.await(
          BlockingClientExecutor.runAsync(
              () -> temporaryExecutor.getPrimaries().forEach(validation)));
    } finally {
      var _ = temporaryExecutor.close();
    }
  }

  private Duration getStartupTimeout() {
    return Collections.max(List.of(timeout, MIN_STARTUP_TIMEOUT));
  }

  /** Returns the prefix of this store's keys. */
  public String getKeyPrefix() {
    return keyPrefix;
  }

  @Override
  public StoreCapabilities getCapabilities() {
    return CAPABILITIES;
  }

  @Override
  public List<ClaimResult> claim(List<Claim> claims) {
    return RedisItemResult.getValues(
        executor.execute(
            claims,
            claim -> encodeKey(claim.id()),
            (session, items) ->
                execute(session, items, nativeCommands::tryClaim, scriptCommands::claim)),
        ClaimResult.Failed::new);
  }

  @Override
  public List<Ack> complete(List<Completion> completions) {
    return RedisItemResult.getValues(
        executor.execute(
            completions,
            completion -> encodeKey(completion.id()),
            (session, items) ->
                execute(session, items, nativeCommands::tryComplete, scriptCommands::complete)),
        _ -> Ack.AGAIN);
  }

  /** Tries the native command for a single item, and otherwise runs the script. */
  private static <T, R> List<RedisItemResult<R>> execute(
      NodeSession session,
      List<T> items,
      BiFunction<NodeSession, T, @Nullable R> nativeCommand,
      BiFunction<NodeSession, List<T>, List<RedisItemResult<R>>> script) {
    try {
      R result = items.size() == 1 ? nativeCommand.apply(session, items.getFirst()) : null;
      if (result != null) {
        return List.of(RedisItemResult.ofValue(result));
      }
    } catch (DataAccessException | PermanentStoreException e) {
      return RedisItemResult.ofFailure(e, 1);
    }
    return script.apply(session, items);
  }

  @Override
  public List<Ack> renew(List<Claim> claims) {
    return RedisItemResult.getValues(
        renewalExecutor.execute(claims, claim -> encodeKey(claim.id()), scriptCommands::renew),
        _ -> Ack.AGAIN);
  }

  @Override
  public List<Optional<StoredRecord>> find(List<RecordId> ids) {
    return readKeys(ids, -1).stream().map(KeySnapshot::toRecord).toList();
  }

  private List<KeySnapshot> readKeys(List<RecordId> ids, int maxLength) {
    return RedisItemResult.getValues(
        executor.execute(
            ids,
            this::encodeKey,
            (session, nodeIds) -> scriptCommands.find(session, nodeIds, maxLength)));
  }

  @Override
  public List<RecordId> list(String operation, boolean heldOnly, int limit) {
    KeyScanner scanner =
        new KeyScanner(keyPrefix, operation, heldOnly ? this::filterHeld : ids -> ids);
    return RedisErrors.join(
        BlockingClientExecutor.supplyAsync(() -> scanner.scan(executor.getPrimaries(), limit)));
  }

  private List<RecordId> filterHeld(List<RecordId> ids) {
    return readKeys(ids, RecordFormat.MAX_METADATA_BYTES).stream()
        .filter(KeySnapshot::isHeld)
        .map(KeySnapshot::id)
        .toList();
  }

  @Override
  public void delete(RecordId id) {
    var _ = executor.executeScript(LuaScript.DELETE, encodeKey(id), List.of());
  }

  private byte[] encodeKey(RecordId id) {
    return RecordFormat.encodeKey(keyPrefix, id);
  }

  /** Closes the store's connections. The factory is not affected. */
  @Override
  public void close() {
    RedisDeadline deadline = new RedisDeadline(getStartupTimeout());
    try {
      deadline.await(CompletableFuture.allOf(executor.close(), renewalExecutor.close()));
    } finally {
      deadline.await(connector.close());
    }
  }
}
