package dev.idempotency.r2dbc;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.r2dbc.spi.Connection;
import io.r2dbc.spi.ConnectionFactory;
import io.r2dbc.spi.R2dbcException;
import io.r2dbc.spi.Wrapped;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import org.reactivestreams.Publisher;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Sends requests on an R2DBC connection, and parks the calling thread until their responses arrive.
 * It never cancels a subscription, since the server would continue the statement regardless.
 */
final class BlockingConnection implements AutoCloseable {

  private static final Logger log = LoggerFactory.getLogger(BlockingConnection.class);

  private static final String CONNECTION_FAILURE = "08006";

  private final Connection connection;
  private volatile int timeoutMillis;
  private volatile boolean closed;

  BlockingConnection(Connection connection, int timeoutMillis) {
    this.connection = connection;
    this.timeoutMillis = timeoutMillis;
  }

  static BlockingConnection open(ConnectionFactory factory, int timeoutMillis) throws SQLException {
    CompletableFuture<Connection> opened =
        Mono.<Connection>defer(() -> Mono.from(factory.create())).toFuture();
    Runnable closeLateConnection =
        () -> {
          var _ = opened.thenAccept(BlockingConnection::closeAsynchronously);
        };
    return new BlockingConnection(
        awaitResult(opened, timeoutMillis, closeLateConnection), timeoutMillis);
  }

  /** Returns one result per statement of {@code request}. */
  List<BufferedResult> execute(R2dbcRequest request) throws SQLException {
    return send(request::execute);
  }

  /** Returns all that {@code command} emits. A timeout aborts the connection. */
  <T> List<T> send(Function<Connection, Publisher<T>> command) throws SQLException {
    if (closed) {
      throw new SQLException("The connection is closed", CONNECTION_FAILURE);
    }
    return awaitResult(
        Flux.defer(() -> command.apply(connection)).collectList().toFuture(),
        timeoutMillis,
        this::abort);
  }

  int getTimeoutMillis() {
    return timeoutMillis;
  }

  void setTimeoutMillis(int timeoutMillis) {
    this.timeoutMillis = timeoutMillis;
  }

  /** Returns the driver's connection, without the wrappers of a pool or a proxy. */
  Connection getPhysicalConnection() {
    Connection current = connection;
    while (current instanceof Wrapped<?> wrapper && wrapper.unwrap() instanceof Connection target) {
      current = target;
    }
    return current;
  }

  boolean isClosed() {
    return closed;
  }

  /** Closes the physical connection, so that a pool does not reuse it. */
  void abort() {
    closed = true;
    closeAsynchronously(getPhysicalConnection());
  }

  @Override
  public void close() {
    if (!closed) {
      closed = true;
      closeAsynchronously(connection);
    }
  }

  private static void closeAsynchronously(Connection connection) {
    var _ =
        Flux.defer(connection::close)
            .subscribe(null, failure -> log.debug("Could not close {}", connection, failure));
  }

  /** Waits even if the thread is interrupted, and restores the flag. */
  private static <T> T awaitResult(
      CompletableFuture<T> result, int timeoutMillis, Runnable onTimeout) throws SQLException {
    long deadline = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(timeoutMillis);
    boolean interrupted = false;
    try {
      while (true) {
        try {
          return result.get(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
        } catch (InterruptedException _) {
          interrupted = true;
        }
      }
    } catch (TimeoutException _) {
      onTimeout.run();
      throw new SQLTimeoutException(
          "The database did not respond within %d ms (idempotency.store-timeout)"
              .formatted(timeoutMillis),
          CONNECTION_FAILURE);
    } catch (ExecutionException e) {
      throw translate(requireNonNull(e.getCause()));
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** Keeps the server's SQLSTATE and error code, by which the JDBC store classifies an error. */
  private static SQLException translate(Throwable failure) {
    return failure instanceof R2dbcException error
        ? new SQLException(
            error.getMessage(),
            requireNonNullElse(error.getSqlState(), CONNECTION_FAILURE),
            error.getErrorCode(),
            error)
        : new SQLException(failure.toString(), CONNECTION_FAILURE, failure);
  }
}
