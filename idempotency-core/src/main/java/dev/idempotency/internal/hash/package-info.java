/**
 * Computes request hashes. The canonical form is a stored format, specified in {@code
 * docs/request-hash.md}.
 */
@NullMarked
package dev.idempotency.internal.hash;

import org.jspecify.annotations.NullMarked;
