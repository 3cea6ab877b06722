/** Handles redeliveries in the listener containers of rocketmq-spring. */
@NullMarked
package dev.idempotency.spring.internal.rocketmq;

import org.jspecify.annotations.NullMarked;
