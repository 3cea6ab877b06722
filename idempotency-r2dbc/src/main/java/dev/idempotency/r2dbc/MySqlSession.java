package dev.idempotency.r2dbc;

import static java.util.Objects.requireNonNull;

import io.r2dbc.spi.Connection;
import java.sql.SQLException;
import java.util.Collections;
import java.util.Map;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/** The attributes of a session on MySQL or MariaDB that the R2DBC drivers do not expose. */
record MySqlSession(long connectionId, @Nullable String database) {

  private static final Map<Connection, MySqlSession> SESSIONS =
      Collections.synchronizedMap(new WeakHashMap<>());

  /**
   * The connection may be running a statement of the application. Behind a load balancer, the id
   * could also belong to an unrelated session.
   */
  private static final String SELECT_STORE_STATEMENT =
      "SELECT 1 FROM information_schema.processlist WHERE id = ? AND info LIKE '%owner_token%'";

  /** Queries the server once per physical connection. The query starts no snapshot. */
  static MySqlSession identify(BlockingConnection connection) throws SQLException {
    Connection physical = connection.getPhysicalConnection();
    MySqlSession session = SESSIONS.get(physical);
    if (session == null) {
      R2dbcRequest request = R2dbcRequest.of("SELECT CONNECTION_ID(), DATABASE()");
      @Nullable Object[] row = connection.execute(request).getFirst().rows().getFirst();
      session = new MySqlSession(((Number) requireNonNull(row[0])).longValue(), (String) row[1]);
      SESSIONS.put(physical, session);
    }
    return session;
  }

  /** Interrupts the store's statement in this session, through another connection. */
  void killQuery(BlockingConnection other) throws SQLException {
    R2dbcRequest request = R2dbcRequest.of(SELECT_STORE_STATEMENT, connectionId);
    if (!other.execute(request).getFirst().rows().isEmpty()) {
      other.execute(R2dbcRequest.of("KILL QUERY " + connectionId));
    }
  }
}
