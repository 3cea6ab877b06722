/** Intercepts {@code @Idempotent} methods and executes their calls through the engine. */
@NullMarked
package dev.idempotency.spring.internal.aop;

import org.jspecify.annotations.NullMarked;
