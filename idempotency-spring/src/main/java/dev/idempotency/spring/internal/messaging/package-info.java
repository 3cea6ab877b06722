/** Coordinates the acknowledgment of a message with its record, independently of the broker. */
@NullMarked
package dev.idempotency.spring.internal.messaging;

import org.jspecify.annotations.NullMarked;
