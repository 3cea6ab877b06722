/** The engine's view of the application's transactions. */
@NullMarked
package dev.idempotency.internal.transaction;

import org.jspecify.annotations.NullMarked;
