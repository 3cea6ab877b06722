/** The store on MongoDB. */
@NullMarked
package dev.idempotency.mongodb;

import org.jspecify.annotations.NullMarked;
