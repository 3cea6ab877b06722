/** The store for applications that access their database through R2DBC. */
@NullMarked
package dev.idempotency.r2dbc;

import org.jspecify.annotations.NullMarked;
