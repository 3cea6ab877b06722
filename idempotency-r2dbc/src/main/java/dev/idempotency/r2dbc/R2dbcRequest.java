package dev.idempotency.r2dbc;

import io.r2dbc.spi.Connection;
import io.r2dbc.spi.Statement;
import java.util.List;
import reactor.core.publisher.Flux;

/**
 * The text and the parameters of one round trip.
 *
 * @param values one per placeholder: a {@code Long}, a {@code String}, a {@code byte[]}, an array
 *     of one of these, or a {@link NullValue}
 */
record R2dbcRequest(String sql, List<Object> values) {

  /** A null parameter, whose type the driver must know. */
  record NullValue(Class<?> type) {}

  static R2dbcRequest of(String sql, Object... values) {
    return new R2dbcRequest(sql, List.of(values));
  }

  /** Emits one result per statement. */
  Flux<BufferedResult> execute(Connection connection) {
    return Flux.from(createStatement(connection).execute()).concatMap(BufferedResult::read);
  }

  private Statement createStatement(Connection connection) {
    // A cursor, which an application can make the default, takes more than one round trip.
    Statement statement = connection.createStatement(sql).fetchSize(0);
    for (int index = 0; index < values.size(); index++) {
      if (values.get(index) instanceof NullValue(Class<?> type)) {
        statement.bindNull(index, type);
      } else {
        statement.bind(index, values.get(index));
      }
    }
    return statement;
  }
}
