/** What applications import: the annotation, the programmatic API and the exceptions. */
@NullMarked
package dev.idempotency;

import org.jspecify.annotations.NullMarked;
