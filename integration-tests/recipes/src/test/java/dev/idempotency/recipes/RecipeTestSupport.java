package dev.idempotency.recipes;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.h2.api.Trigger;
import org.junit.jupiter.api.BeforeEach;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.jdbc.core.JdbcTemplate;

/** The shared application, a unique key, and the database states that cause each exception. */
@SpringBootTest(
    classes = RecipeApplication.class,
    webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT)
public abstract class RecipeTestSupport {

  private static final Map<Object, Integer> REMAINING_FAILURES = new ConcurrentHashMap<>();

  final String key = UUID.randomUUID().toString();

  @Autowired JdbcTemplate jdbc;

  /** Fails the insert of a record with a transient error. */
  public static final class FailingTrigger implements Trigger {
    @Override
    public void fire(Connection connection, Object[] oldRow, Object[] newRow) throws SQLException {
      if (REMAINING_FAILURES.merge(newRow[3], -1, Integer::sum) >= 0) {
        throw new SQLException("Insufficient resources", "53000");
      }
    }
  }

  @BeforeEach
  void createTrigger() {
    jdbc.execute(
        "CREATE TRIGGER IF NOT EXISTS failing BEFORE INSERT ON idempotency_record FOR EACH ROW CALL '%s'"
            .formatted(FailingTrigger.class.getName()));
  }

  final void failNextClaims(int count) {
    REMAINING_FAILURES.put(key, count);
  }

  /** Changes the record of {@link #key}, which then has no live lease. */
  final void setRecordStatus(String status) {
    jdbc.update("UPDATE idempotency_record SET status = ? WHERE idempotency_key = ?", status, key);
  }

  /** Makes the record of {@link #key} that of a call that runs on another instance. */
  final void markRecordInProgress() {
    jdbc.update(
        "UPDATE idempotency_record SET status = 'RUNNING', lease_until = expires_at WHERE idempotency_key = ?",
        key);
  }

  /** The tests use {@link #key} as the product too. */
  final long countOrders() {
    return jdbc.queryForObject("SELECT COUNT(*) FROM orders WHERE product = ?", Long.class, key);
  }
}
