/** Auto-configuration for metrics, traces and application events. */
@NullMarked
package dev.idempotency.spring.observe;

import org.jspecify.annotations.NullMarked;
