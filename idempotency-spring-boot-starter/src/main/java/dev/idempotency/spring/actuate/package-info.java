/** The Actuator endpoint. */
@NullMarked
package dev.idempotency.spring.actuate;

import org.jspecify.annotations.NullMarked;
