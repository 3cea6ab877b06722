/** The torture run and the soak test. See {@code docs/torture.md}. */
@NullMarked
package dev.idempotency.torture;

import org.jspecify.annotations.NullMarked;
