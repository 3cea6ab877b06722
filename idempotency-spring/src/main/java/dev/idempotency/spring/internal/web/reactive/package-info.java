/** Guards the requests of WebFlux. */
@NullMarked
package dev.idempotency.spring.internal.web.reactive;

import org.jspecify.annotations.NullMarked;
