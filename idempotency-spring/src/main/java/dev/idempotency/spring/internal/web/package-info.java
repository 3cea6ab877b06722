/** The HTTP support that Spring MVC and WebFlux share. Internal API. */
@NullMarked
package dev.idempotency.spring.internal.web;

import org.jspecify.annotations.NullMarked;
