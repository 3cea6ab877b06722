/** Defers acknowledgments and handles redeliveries in the listener containers of Spring AMQP. */
@NullMarked
package dev.idempotency.spring.internal.amqp;

import org.jspecify.annotations.NullMarked;
