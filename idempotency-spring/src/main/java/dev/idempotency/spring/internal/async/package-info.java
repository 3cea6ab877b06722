/** Executes the blocking store calls of asynchronous methods off the event loop. */
@NullMarked
package dev.idempotency.spring.internal.async;

import org.jspecify.annotations.NullMarked;
