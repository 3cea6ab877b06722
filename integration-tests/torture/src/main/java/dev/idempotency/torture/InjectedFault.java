package dev.idempotency.torture;

/**
 * A fault and its time span. Times are the client's {@link System#nanoTime}.
 *
 * @param worker the number of the affected worker, or {@link #ALL_WORKERS} for a server fault
 */
record InjectedFault(Kind kind, int worker, long startNanos, long endNanos) {

  static final int ALL_WORKERS = -1;

  enum Kind {
    KILL,
    PAUSE,
    DISCONNECT_BEFORE_REQUEST,
    DISCONNECT_BEFORE_REPLY,
    PARTITION,
    SERVER_RESTART,
    SERVER_CRASH;

    boolean targetsServer() {
      return this == SERVER_RESTART || this == SERVER_CRASH;
    }
  }
}
