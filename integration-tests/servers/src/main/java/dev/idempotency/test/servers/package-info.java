/** Real servers for tests and benchmarks, and a proxy that injects network faults. */
@NullMarked
package dev.idempotency.test.servers;

import org.jspecify.annotations.NullMarked;
