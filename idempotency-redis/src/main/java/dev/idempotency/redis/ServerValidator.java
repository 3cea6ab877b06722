package dev.idempotency.redis;

import dev.idempotency.spi.StoreConfigurationException;
import java.util.Properties;
import java.util.function.Supplier;

/**
 * Checks the configuration of a primary. Reads {@code INFO} where possible, because managed
 * services disable {@code CONFIG}.
 */
final class ServerValidator {

  private static final String ALLOW_EVICTION =
      "To accept that an evicted key runs again, set idempotency.redis.allow-eviction=true.";
  private static final String ALLOW_DATA_LOSS =
      "To accept that a key runs again after a crash or failover of Redis, set"
          + " idempotency.redis.allow-data-loss=true.";

  private ServerValidator() {}

  static void requireNoEviction(PrimaryNode primary) {
    NodeAddress server = primary.getAddress();
    Properties info = readInfo(primary, "memory");
    String policy = info.getProperty("maxmemory_policy");
    if (policy == null) {
      throw new StoreConfigurationException(
          server + " does not report maxmemory-policy, so it may evict live idempotency records.",
          "Grant the Redis user the INFO command, and set maxmemory-policy to noeviction. "
              + ALLOW_EVICTION,
          null);
    }
    // With maxmemory=0 the policy never applies.
    if (!policy.equals("noeviction") && !"0".equals(info.getProperty("maxmemory"))) {
      throw new StoreConfigurationException(
          "%s has maxmemory-policy %s, so it may evict live idempotency records."
              .formatted(server, policy),
          "Set maxmemory-policy to noeviction on the server. " + ALLOW_EVICTION,
          null);
    }
  }

  static void requireAppendOnlyFile(PrimaryNode primary) {
    NodeAddress server = primary.getAddress();
    String enabled = readInfo(primary, "persistence").getProperty("aof_enabled");
    if (!"1".equals(enabled)) {
      throw new StoreConfigurationException(
          "%s %s, so a crash can lose claims, and an operation with onUncertain=HOLD can run twice."
              .formatted(
                  server, enabled == null ? "does not report aof_enabled" : "has appendonly no"),
          (enabled == null ? "Grant the Redis user the INFO command. " : "")
              + "Set appendonly yes and appendfsync always on the server, or use the JDBC store. "
              + ALLOW_DATA_LOSS,
          null);
    }
  }

  /**
   * With {@code everysec}, Redis acknowledges writes that it buffers while an fsync is in progress,
   * so even a crash of its process loses them. With {@code no} it never calls fsync.
   */
  static void requireSynchronousFsync(PrimaryNode primary) {
    String policy =
        readIfPermitted(() -> primary.readConfig("appendfsync")).getProperty("appendfsync");
    if (!"always".equals(policy)) {
      throw new StoreConfigurationException(
          "%s %s, so a crash can lose claims, and an operation with onUncertain=HOLD can run twice."
              .formatted(
                  primary.getAddress(),
                  policy == null ? "does not report appendfsync" : "has appendfsync " + policy),
          (policy == null ? "Grant the Redis user the command config|get. " : "")
              + "Set appendfsync always on the server, or use the JDBC store. "
              + ALLOW_DATA_LOSS,
          null);
    }
  }

  /** Call only if {@code min-replicas} is 0. */
  static void requireNoReplicas(PrimaryNode primary) {
    String replicaCount = readInfo(primary, "replication").getProperty("connected_slaves", "0");
    if (!replicaCount.equals("0")) {
      throw new StoreConfigurationException(
          ("%s has %s replicas and idempotency.redis.min-replicas is 0, so a failover can lose"
                  + " claims, and an operation with onUncertain=HOLD can run twice.")
              .formatted(primary.getAddress(), replicaCount),
          "Set idempotency.redis.min-replicas to 1 or more, or use the JDBC store. "
              + ALLOW_DATA_LOSS,
          null);
    }
  }

  private static Properties readInfo(PrimaryNode primary, String section) {
    return readIfPermitted(() -> primary.readInfo(section));
  }

  /** Returns no properties if the server denies {@code command}. */
  private static Properties readIfPermitted(Supplier<Properties> command) {
    try {
      return command.get();
    } catch (RuntimeException e) {
      String errorReply = RedisErrors.getErrorReply(e);
      if (RedisErrors.isAccessDenied(errorReply) || errorReply.startsWith("ERR unknown command")) {
        return new Properties();
      }
      throw e;
    }
  }
}
