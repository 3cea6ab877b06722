/** Auto-configuration and its properties. */
@NullMarked
package dev.idempotency.spring;

import org.jspecify.annotations.NullMarked;
