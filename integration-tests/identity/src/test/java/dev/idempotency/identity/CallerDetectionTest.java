package dev.idempotency.identity;

import org.junit.jupiter.api.Nested;

/** Runs {@link CallerDetectionContract} on each store. */
class CallerDetectionTest {

  @Nested
  class Jdbc extends CallerDetectionContract {
    Jdbc() {
      super("jdbc");
    }
  }

  @Nested
  class Redis extends CallerDetectionContract {
    Redis() {
      super("redis");
    }
  }

  @Nested
  class Memory extends CallerDetectionContract {
    Memory() {
      super("memory");
    }
  }
}
