package dev.idempotency.jdbc;

import java.sql.SQLException;

/** A function that can throw {@link SQLException}. */
@FunctionalInterface
interface SqlFunction<T, R> {

  R apply(T input) throws SQLException;
}
