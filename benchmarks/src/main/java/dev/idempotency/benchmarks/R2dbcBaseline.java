package dev.idempotency.benchmarks;

import static dev.idempotency.benchmarks.Baseline.JSON;
import static dev.idempotency.benchmarks.JdbcBaseline.computeId;
import static java.util.Objects.requireNonNull;

import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.Arrays;
import org.springframework.r2dbc.core.DatabaseClient;
import reactor.core.publisher.Mono;

/**
 * The statements of {@link JdbcBaseline}, without blocking. It does not wait for a running call.
 */
record R2dbcBaseline(DatabaseClient database) {

  Mono<Receipt> place(Order order) {
    byte[] hash = Baseline.hash(order);
    return database
        .sql("SELECT request_hash, outcome FROM baseline_record WHERE id = :id")
        .bind("id", computeId(order.id()))
        .map(row -> {
          if (!Arrays.equals(row.get(0, byte[].class), hash)) {
            throw new IllegalStateException("Another request has used the key " + order.id());
          }
          return JSON.readValue(requireNonNull(row.get(1, byte[].class)), Receipt.class);
        })
        .one()
        .switchIfEmpty(Mono.defer(() -> guard(order, hash, createWork(order), true)));
  }

  Mono<Receipt> writeTwice(Order order) {
    return guard(order, createWork(order), true);
  }

  /** INSERT, the work, UPDATE. */
  Mono<Receipt> guard(Order order, Mono<Receipt> work, boolean keepResult) {
    return guard(order, Baseline.hash(order), work, keepResult);
  }

  private Mono<Receipt> guard(Order order, byte[] hash, Mono<Receipt> work, boolean keepResult) {
    return insert(order, hash)
        .then(work)
        .delayUntil(receipt ->
            database
                .sql(
                    "UPDATE baseline_record SET status = 'COMPLETED', outcome = :outcome WHERE id = :id")
                .bind("outcome", keepResult ? JSON.writeValueAsBytes(receipt) : new byte[0])
                .bind("id", computeId(order.id()))
                .then());
  }

  /** The minimum in a transaction: one INSERT, and for a result a no-op round trip. */
  Mono<Receipt> guardMinimally(Order order, Mono<Receipt> work, boolean keepResult) {
    return insert(order, Baseline.hash(order))
        .then(work)
        .delayUntil(_ -> keepResult ? database.sql("SELECT 1").then() : Mono.empty());
  }

  private static Mono<Receipt> createWork(Order order) {
    return Mono.fromSupplier(() -> Receipt.of(order));
  }

  private Mono<Void> insert(Order order, byte[] hash) {
    LocalDateTime now = LocalDateTime.now(ZoneOffset.UTC);
    return database
        .sql(
            """
            INSERT INTO baseline_record (id, operation, scope, idempotency_key, request_hash, status,
                                         owner_token, attempt, expires_at, created_at)
            VALUES (:id, 'orders.place', '', :key, :hash, 'RUNNING', 0, 1, :expiry, :now)\
            """)
        .bind("id", computeId(order.id()))
        .bind("key", order.id())
        .bind("hash", hash)
        .bind("expiry", now.plus(Baseline.TTL))
        .bind("now", now)
        .then();
  }
}
