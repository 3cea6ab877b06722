package dev.idempotency.redis;

import dev.idempotency.redis.NodeState.Feature;
import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.RecordStatus;
import dev.idempotency.spi.StoredRecord;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Claims and completes a single key with {@code SET}. The values are those that the scripts write.
 * A method returns null when the case needs {@link ScriptCommands}, which is always safe to run
 * afterwards.
 */
final class NativeCommands {

  private static final byte[] NX = RedisCommand.encodeText("NX");
  private static final byte[] PX = RedisCommand.encodeText("PX");
  private static final byte[] GET = RedisCommand.encodeText("GET");
  private static final byte[] IFEQ = RedisCommand.encodeText("IFEQ");

  /** A claim that takes longer than {@code lease} divided by this restarts its lease by script. */
  private static final int LEASE_DIVISOR = 10;

  private final String keyPrefix;
  private final ClaimValueCache claimValues;

  NativeCommands(String keyPrefix, ClaimValueCache claimValues) {
    this.keyPrefix = keyPrefix;
    this.claimValues = claimValues;
  }

  /**
   * Creates the record, or returns one that certainly does not yield.
   *
   * @throws RuntimeException if the request failed without an error reply
   */
  @Nullable ClaimResult tryClaim(NodeSession session, Claim claim) {
    // Only the script can reject a claim that arrives late, and a HELD claim never expires.
    if (claim.status() == RecordStatus.HELD || !session.supportsNativeCommands()) {
      return null;
    }
    long startNanos = System.nanoTime();
    long leasedAt = session.getState().getClock().getUpperBoundMillis();
    if (leasedAt == ServerClock.UNKNOWN) {
      return null;
    }
    byte[] value = RecordFormat.encodeFirstAttempt(claim, leasedAt);
    RedisReply reply = setIfAbsent(session, claim, value);
    // For example at maxmemory, where SET NX fails even for an existing key.
    if (reply == null || reply.kind() == RedisReply.Kind.ERROR) {
      return null;
    }
    List<Object> existing = reply.getValuesOrThrow();
    long elapsedMillis = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startNanos);
    if (existing.isEmpty()) {
      if (elapsedMillis > RecordFormat.getLeaseMillis(claim) / LEASE_DIVISOR) {
        return null;
      }
      claimValues.put(claim, value);
      return new ClaimResult.Won(1);
    }
    StoredRecord record =
        RecordFormat.decode((byte[]) existing.getFirst(), leasedAt + elapsedMillis + 1);
    return record != null
            && (record.status().isFinal()
                || (record.leaseAlive() && record.owner() != claim.owner()))
        ? new ClaimResult.Found(record)
        : null;
  }

  /**
   * Returns a reply with the existing value, or with no value if {@code value} was written. Returns
   * null if the existing value expired before it was read.
   */
  private @Nullable RedisReply setIfAbsent(NodeSession session, Claim claim, byte[] value) {
    byte[] key = RecordFormat.encodeKey(keyPrefix, claim.id());
    if (session.getState().isSupported(Feature.SET_NX_GET)) {
      RedisReply reply =
          session.execute(
              RedisCommand.of(RedisCommand.Type.SET, appendExpiry(claim.ttl(), key, value, NX, GET))
                  .withReplicationIf(List::isEmpty));
      if (!detectUnsupported(session, Feature.SET_NX_GET, reply)) {
        return reply;
      }
    }
    RedisReply setReply =
        session.execute(
            RedisCommand.of(RedisCommand.Type.SET, appendExpiry(claim.ttl(), key, value, NX))
                .withReplicationIf(values -> !values.isEmpty()));
    if (setReply.kind() != RedisReply.Kind.SUCCESS) {
      return setReply;
    }
    if (!setReply.values().isEmpty()) {
      return RedisReply.ofValues(List.of());
    }
    RedisReply getReply = session.execute(RedisCommand.of(RedisCommand.Type.GET, List.of(key)));
    return getReply.kind() == RedisReply.Kind.SUCCESS && getReply.values().isEmpty()
        ? null
        : getReply;
  }

  /**
   * Replaces the record if it is still the exact value of its claim.
   *
   * @throws RuntimeException if the request failed without an error reply
   */
  @Nullable Ack tryComplete(NodeSession session, Completion completion) {
    byte[] expected = claimValues.remove(completion.id(), completion.owner());
    if (expected == null) {
      return null;
    }
    RedisReply reply = compareAndSet(session, completion, expected);
    return reply.kind() != RedisReply.Kind.ERROR && isWritten(reply.getValuesOrThrow())
        ? Ack.DONE
        : null;
  }

  private RedisReply compareAndSet(NodeSession session, Completion completion, byte[] expected) {
    byte[] key = RecordFormat.encodeKey(keyPrefix, completion.id());
    byte[] value = RecordFormat.encodeCompleted(expected, completion);
    Predicate<List<Object>> replicationCondition =
        values -> ScriptCommands.requiresReplication(completion) && isWritten(values);
    if (session.supportsNativeCommands() && session.getState().isSupported(Feature.SET_IFEQ)) {
      RedisReply reply =
          session.execute(
              RedisCommand.of(
                      RedisCommand.Type.SET,
                      appendExpiry(completion.ttl(), key, value, IFEQ, expected))
                  .withReplicationIf(replicationCondition));
      if (!detectUnsupported(session, Feature.SET_IFEQ, reply)) {
        return reply;
      }
    }
    return session.execute(
        RedisCommand.ofScript(
                LuaScript.COMPARE_AND_SET,
                List.of(key),
                appendExpiry(completion.ttl(), expected, value))
            .withReplicationIf(replicationCondition));
  }

  /** After a mismatch, {@code SET IFEQ} returns nil and the script returns 0. */
  private static boolean isWritten(List<Object> values) {
    return !values.isEmpty() && !(values.getFirst() instanceof Long count && count == 0);
  }

  private static boolean detectUnsupported(NodeSession session, Feature feature, RedisReply reply) {
    boolean unsupported = reply.error().startsWith("ERR syntax error");
    if (unsupported) {
      session.getState().markUnsupported(feature);
    }
    return unsupported;
  }

  private static List<byte[]> appendExpiry(@Nullable Duration ttl, byte[]... arguments) {
    List<byte[]> result = new ArrayList<>(arguments.length + 2);
    Collections.addAll(result, arguments);
    if (ttl != null) {
      Collections.addAll(result, PX, RecordFormat.encodeTtl(ttl));
    }
    return result;
  }
}
