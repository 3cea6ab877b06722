/** An in-memory store for tests and single-instance applications. */
@NullMarked
package dev.idempotency.memory;

import org.jspecify.annotations.NullMarked;
