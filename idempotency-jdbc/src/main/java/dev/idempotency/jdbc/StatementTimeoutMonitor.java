package dev.idempotency.jdbc;

import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs an action for each statement that exceeds its deadline. One periodic check covers all
 * statements, so a statement that returns in time costs only an entry in a set.
 */
final class StatementTimeoutMonitor {

  private static final Logger log = LoggerFactory.getLogger(StatementTimeoutMonitor.class);
  private static final Duration CHECK_INTERVAL = Duration.ofMillis(50);

  private final Set<Registration> registrations = ConcurrentHashMap.newKeySet();
  private final AtomicBoolean checkScheduled = new AtomicBoolean();
  private final JdbcExecutors executors;
  private final CustomDialects customDialects;

  StatementTimeoutMonitor(JdbcExecutors executors, CustomDialects customDialects) {
    this.executors = executors;
    this.customDialects = customDialects;
  }

  /** Returns false if the driver cannot limit a read, so that each statement must be registered. */
  boolean supportsNetworkTimeout(Connection connection) throws SQLException {
    return customDialects.supportsNetworkTimeout(connection);
  }

  Registration register(QueryDeadline deadline, TimeoutAction action) {
    Registration registration = new Registration(deadline, action);
    registrations.add(registration);
    scheduleCheck();
    return registration;
  }

  private void scheduleCheck() {
    if (!checkScheduled.get() && checkScheduled.compareAndSet(false, true)) {
      var _ = executors.schedule(CHECK_INTERVAL, this::checkDeadlines);
    }
  }

  private void checkDeadlines() {
    checkScheduled.set(false);
    for (Registration registration : registrations) {
      if (registration.deadline.isExpired()) {
        executors.startThread(registration::runAction);
      }
    }
    if (!registrations.isEmpty()) {
      scheduleCheck();
    }
  }

  interface TimeoutAction {
    void run() throws SQLException;
  }

  /** The thread that removes a registration from the set determines whether its action runs. */
  final class Registration {
    private final QueryDeadline deadline;
    private final TimeoutAction action;
    private final CompletableFuture<Boolean> actionFinished = new CompletableFuture<>();

    private Registration(QueryDeadline deadline, TimeoutAction action) {
      this.deadline = deadline;
      this.action = action;
    }

    /** Prevents the action, or waits until {@code callDeadline} for it if it has started. */
    void remove(QueryDeadline callDeadline) throws SQLException {
      if (!registrations.remove(this)) {
        JdbcExecutors.awaitResult(actionFinished, callDeadline);
      }
    }

    private void runAction() {
      if (registrations.remove(this)) {
        try {
          action.run();
        } catch (SQLException | RuntimeException e) {
          log.warn(
              "Could not cancel a statement after {}: {}", deadline.timeout(), e.getMessage(), e);
        } finally {
          actionFinished.complete(true);
        }
      }
    }
  }
}
