/** Creates the identity, the record id and the request hash of a call. */
@NullMarked
package dev.idempotency.internal.request;

import org.jspecify.annotations.NullMarked;
