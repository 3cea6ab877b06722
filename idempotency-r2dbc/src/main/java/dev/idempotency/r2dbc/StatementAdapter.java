package dev.idempotency.r2dbc;

import static java.util.Objects.requireNonNullElse;

import dev.idempotency.r2dbc.R2dbcRequest.NullValue;
import java.sql.Array;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Presents one R2DBC request and its results as a {@link PreparedStatement}. */
final class StatementAdapter extends JdbcAdapter {

  private static final NullValue NULL_NUMBER = new NullValue(Long.class);
  private static final NullValue NULL_TEXT = new NullValue(String.class);
  private static final BufferedResult NO_RESULT = new BufferedResult(List.of(), -1);

  private final ConnectionAdapter connection;
  private final String preparedSql;
  private final List<Object> values = new ArrayList<>();
  private List<BufferedResult> results = List.of();
  private int resultIndex;

  StatementAdapter(ConnectionAdapter connection, String preparedSql) {
    this.connection = connection;
    this.preparedSql = preparedSql;
  }

  @Override
  @Nullable Object invokeMethod(String name, Object[] arguments) throws SQLException {
    return switch (name) {
      case "execute" -> !execute(arguments).rows().isEmpty();
      case "executeUpdate" -> execute(arguments).updateCount();
      case "executeQuery" -> createResultSet(execute(arguments));
      case "getResultSet" -> createResultSet(getResult());
      case "getUpdateCount" -> getResult().updateCount();
      case "getMoreResults" -> {
        resultIndex++;
        yield !getResult().rows().isEmpty();
      }
      case "getConnection" -> connection.getProxy();
      default -> {
        invokeVoidMethod(name, arguments);
        yield null;
      }
    };
  }

  private void invokeVoidMethod(String name, Object[] arguments) throws SQLException {
    switch (name) {
      case "setBytes", "setLong" -> setValue(arguments[0], arguments[1]);
      case "setString" -> setValue(arguments[0], requireNonNullElse(arguments[1], NULL_TEXT));
      case "setObject" -> setValue(arguments[0], ((Number) arguments[1]).longValue());
      case "setArray" -> setValue(arguments[0], ((Array) arguments[1]).getArray());
      case "setNull" ->
          setValue(arguments[0], (int) arguments[1] == Types.BIGINT ? NULL_NUMBER : NULL_TEXT);
      case "cancel" -> connection.cancelStatement();
      case "close" -> {}
      default -> throw createUnsupportedException(name);
    }
  }

  /** Parameters must be set once each, in ascending order. */
  private void setValue(Object parameterIndex, Object value) {
    values.add((int) parameterIndex - 1, value);
  }

  private BufferedResult execute(Object[] arguments) throws SQLException {
    String sql = arguments.length == 0 ? preparedSql : (String) arguments[0];
    results = connection.execute(new R2dbcRequest(sql, values));
    resultIndex = 0;
    return getResult();
  }

  private BufferedResult getResult() {
    return resultIndex < results.size() ? results.get(resultIndex) : NO_RESULT;
  }

  private static ResultSet createResultSet(BufferedResult result) {
    return new ResultSetAdapter(result.rows()).createProxy(ResultSet.class);
  }
}
