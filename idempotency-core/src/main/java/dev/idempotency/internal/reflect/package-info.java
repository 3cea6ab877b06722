/**
 * Reflection shared by the request hash and the outcome codec. Its results determine stored bytes.
 */
@NullMarked
package dev.idempotency.internal.reflect;

import org.jspecify.annotations.NullMarked;
