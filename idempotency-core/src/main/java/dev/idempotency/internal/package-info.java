/** Implementation types. Nothing in this package or its subpackages is API. */
@NullMarked
package dev.idempotency.internal;

import org.jspecify.annotations.NullMarked;
