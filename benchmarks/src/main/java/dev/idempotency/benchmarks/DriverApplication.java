package dev.idempotency.benchmarks;

import java.util.Map;

/** An application on R2DBC or MongoDB, with the compared implementations on the same driver. */
abstract class DriverApplication extends Application {

  /** What protects a call against duplicates. */
  enum Guard {
    LIBRARY,
    NONE,
    BASELINE,
    /**
     * Two writes outside a transaction; inside one, an insert and a no-op round trip per result.
     */
    LOWER_BOUND
  }

  DriverApplication(String store, Map<String, Object> properties, Class<?>... beans) {
    super(store, properties, beans);
  }

  /** Makes a call outside a transaction. */
  abstract Receipt place(Order order, Guard guard);

  /** Runs a transaction of one update, whose guard stores its result if {@code keepResult}. */
  abstract void take(Order order, Guard guard, boolean keepResult);

  /** Removes every variant's records. */
  abstract void clear();
}
