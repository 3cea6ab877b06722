/** Compares the annotation with other implementations. Run it with {@code scripts/benchmark}. */
@NullMarked
package dev.idempotency.benchmarks;

import org.jspecify.annotations.NullMarked;
