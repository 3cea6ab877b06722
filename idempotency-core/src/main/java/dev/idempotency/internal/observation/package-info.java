/** The callbacks for metrics, traces and events. */
@NullMarked
package dev.idempotency.internal.observation;

import org.jspecify.annotations.NullMarked;
