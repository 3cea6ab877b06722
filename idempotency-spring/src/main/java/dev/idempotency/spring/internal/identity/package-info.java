/** Determines the caller and the tenant of a call, from the libraries that the application uses. */
@NullMarked
package dev.idempotency.spring.internal.identity;

import org.jspecify.annotations.NullMarked;
