/** Guards the requests of Spring MVC. */
@NullMarked
package dev.idempotency.spring.internal.web.servlet;

import org.jspecify.annotations.NullMarked;
