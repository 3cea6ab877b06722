/** The entry point for applications without Spring. */
@NullMarked
package dev.idempotency.engine;

import org.jspecify.annotations.NullMarked;
