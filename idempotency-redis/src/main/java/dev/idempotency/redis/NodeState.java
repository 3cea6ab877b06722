package dev.idempotency.redis;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The clock of one server, and the features that it has rejected. */
final class NodeState {

  enum Feature {
    /** {@code SET NX GET}, from Redis 7.0. */
    SET_NX_GET,

    /** {@code SET IFEQ}, from Redis 8.4 and Valkey 8.1. */
    SET_IFEQ,

    /** Scripts with keys in several hash slots, which a sharding proxy may reject. */
    CROSS_SLOT_SCRIPTS
  }

  private final ServerClock clock = new ServerClock();
  private final Set<Feature> unsupportedFeatures = ConcurrentHashMap.newKeySet();

  ServerClock getClock() {
    return clock;
  }

  boolean isSupported(Feature feature) {
    return !unsupportedFeatures.contains(feature);
  }

  void markUnsupported(Feature feature) {
    unsupportedFeatures.add(feature);
  }
}
