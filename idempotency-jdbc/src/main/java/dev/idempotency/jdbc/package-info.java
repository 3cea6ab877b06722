/** Stores records in a table of MySQL, MariaDB, PostgreSQL or H2. */
@NullMarked
package dev.idempotency.jdbc;

import org.jspecify.annotations.NullMarked;
