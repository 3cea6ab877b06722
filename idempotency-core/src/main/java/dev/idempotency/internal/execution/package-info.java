/**
 * Decides whether a call executes, waits or replays. Start with {@code SingleInvocation}.
 *
 * <p>Concurrency has two levels. Between JVMs, the store's claim decides. Within a JVM, only the
 * leader of an {@code InFlightCall} contacts the store for a key, and its duplicates wait for it.
 * The second level only saves requests; no guarantee depends on it.
 */
@NullMarked
package dev.idempotency.internal.execution;

import org.jspecify.annotations.NullMarked;
