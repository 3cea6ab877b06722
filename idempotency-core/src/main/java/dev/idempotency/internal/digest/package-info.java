/** The digest for record ids, request hashes and HTTP bodies. */
@NullMarked
package dev.idempotency.internal.digest;

import org.jspecify.annotations.NullMarked;
