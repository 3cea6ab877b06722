/** Defers acknowledgments and handles redeliveries in the listener containers of Spring Kafka. */
@NullMarked
package dev.idempotency.spring.internal.kafka;

import org.jspecify.annotations.NullMarked;
