package dev.idempotency.torture;

/** One call in the client's history. Times are the client's {@link System#nanoTime}. */
record CallRecord(
    long id, Transfer transfer, int worker, long startNanos, long endNanos, CallResult result) {}
