package dev.idempotency.spring.internal.messaging;

import dev.idempotency.LeaseLostException;
import dev.idempotency.RequestInProgressException;
import dev.idempotency.StoreFailureException;
import dev.idempotency.StoreUnavailableException;
import java.net.ConnectException;
import java.sql.SQLException;
import java.sql.SQLRecoverableException;
import java.sql.SQLTransientConnectionException;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.CannotCreateTransactionException;
import org.springframework.transaction.TransactionSystemException;

/** Classifies the failure of a delivery by whether a redelivery can succeed. */
public enum DeliveryFailureKind {
  /** The application's error handling decides. */
  APPLICATION,
  /** An outage or a concurrent duplicate, independent of the message's content. */
  TRANSIENT,
  /** An open connection broke: an outage, or a statement that makes the server disconnect. */
  CONNECTION_LOST;

  /** The SQL standard's connection exceptions, and PostgreSQL's shutdowns. */
  private static final Pattern CONNECTION_STATE = Pattern.compile("08...|57P0[123]");

  /** The states of a failed attempt to connect, including PostgreSQL's connection limit. */
  private static final Pattern UNREACHABLE_STATE = Pattern.compile("0800[14]|57P03|53300");

  /** A pool's message for the rollback of a broken connection. It hides the original failure. */
  private static final Pattern CLOSED_BY_POOL = Pattern.compile("(?i)connection .*closed\\.?");

  /** Classifies the cause chains of {@code failures} together. */
  static DeliveryFailureKind classify(@Nullable Throwable... failures) {
    List<Throwable> causes =
        Stream.of(failures).flatMap(RedeliveryException::streamCauses).toList();
    if (causes.stream().anyMatch(RedeliveryException.class::isInstance)) {
      return TRANSIENT;
    }
    if (causes.stream().anyMatch(DeliveryFailureKind::isPermanent)) {
      return APPLICATION;
    }
    if (causes.stream().anyMatch(DeliveryFailureKind::isUnreachable)) {
      return TRANSIENT;
    }
    if (causes.stream().anyMatch(DeliveryFailureKind::isConnectionLost)) {
      return CONNECTION_LOST;
    }
    return causes.stream().anyMatch(DeliveryFailureKind::isRetryable) ? TRANSIENT : APPLICATION;
  }

  /** Whether the message is redelivered without reaching the application's error handling. */
  public static boolean requiresRedelivery(Throwable failure) {
    return classify(failure) != APPLICATION;
  }

  private static boolean isPermanent(Throwable cause) {
    // The failed rollback of a container's transaction replaces the listener's exception.
    Throwable original =
        cause instanceof TransactionSystemException rollback
            ? rollback.getApplicationException()
            : null;
    return Stream.concat(Stream.of(cause), RedeliveryException.streamCauses(original))
        .anyMatch(candidate ->
            candidate instanceof StoreFailureException || ConnectionLossLimit.isMarked(candidate));
  }

  private static boolean isRetryable(Throwable cause) {
    return cause instanceof RequestInProgressException
        || cause instanceof StoreUnavailableException
        || cause instanceof LeaseLostException;
  }

  private static boolean isUnreachable(Throwable cause) {
    if (cause instanceof SQLException sql) {
      // MariaDB's driver also uses SQLTransientConnectionException for a trigger's error.
      return hasState(sql, UNREACHABLE_STATE)
          || sql.getCause() instanceof ConnectException
          || (sql instanceof SQLTransientConnectionException && sql.getSQLState() == null);
    }
    return (cause instanceof CannotCreateTransactionException
            || cause.getClass().getSimpleName().equals("CannotGetJdbcConnectionException"))
        && RedeliveryException.streamCauses(cause.getCause())
            .anyMatch(DeliveryFailureKind::isConnectFailure);
  }

  /** Pools and broker clients share no exception type for a timeout, so the name decides. */
  private static boolean isConnectFailure(Throwable cause) {
    return isConnectionLost(cause)
        || cause instanceof ConnectException
        || cause.getClass().getSimpleName().endsWith("TimeoutException");
  }

  private static boolean isConnectionLost(Throwable cause) {
    return cause instanceof SQLException sql
        && (sql instanceof SQLRecoverableException
            || hasState(sql, CONNECTION_STATE)
            || (sql.getSQLState() == null
                && CLOSED_BY_POOL.matcher(String.valueOf(sql.getMessage())).matches()));
  }

  private static boolean hasState(SQLException failure, Pattern state) {
    return failure.getSQLState() != null && state.matcher(failure.getSQLState()).matches();
  }
}
