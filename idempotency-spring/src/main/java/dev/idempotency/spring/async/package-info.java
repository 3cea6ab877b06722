/** The extension point for the callers of reactive methods. */
@NullMarked
package dev.idempotency.spring.async;

import org.jspecify.annotations.NullMarked;
