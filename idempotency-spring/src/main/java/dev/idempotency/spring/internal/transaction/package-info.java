/** Adapts Spring's transactions to the engine's transaction interfaces. */
@NullMarked
package dev.idempotency.spring.internal.transaction;

import org.jspecify.annotations.NullMarked;
