/** The traffic between this JVM and a store: batching, lease renewal, retries and caches. */
@NullMarked
package dev.idempotency.internal.store;

import org.jspecify.annotations.NullMarked;
