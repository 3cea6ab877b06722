/** Parses the durations and sizes in annotations and properties. */
@NullMarked
package dev.idempotency.spring.internal.options;

import org.jspecify.annotations.NullMarked;
