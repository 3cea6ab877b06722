/**
 * Contract tests for store authors, and {@link dev.idempotency.test.TestRecords} for applications.
 */
@NullMarked
package dev.idempotency.test;

import org.jspecify.annotations.NullMarked;
