/** Defers acknowledgments and handles redeliveries in the listener containers of Spring JMS. */
@NullMarked
package dev.idempotency.spring.internal.jms;

import org.jspecify.annotations.NullMarked;
