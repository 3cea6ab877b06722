package dev.idempotency.jdbc;

import static org.assertj.core.api.Assertions.catchThrowable;

import dev.idempotency.spi.Ack;
import dev.idempotency.spi.Claim;
import dev.idempotency.spi.ClaimResult;
import dev.idempotency.spi.Completion;
import dev.idempotency.spi.TransactionalStore.Session;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.transaction.TransactionStatus;
import org.springframework.transaction.support.DefaultTransactionDefinition;

/** A Spring transaction on a dedicated thread, which the test thread controls. */
final class OpenTransaction implements AutoCloseable {

  private final ExecutorService thread = Executors.newSingleThreadExecutor();
  private final JdbcStore store;
  private final JdbcTemplate sql;
  private final DataSourceTransactionManager manager;
  private final TransactionStatus status;

  OpenTransaction(JdbcStore store, DataSource dataSource, int isolation) {
    this.store = store;
    this.sql = new JdbcTemplate(dataSource);
    this.manager = new DataSourceTransactionManager(dataSource);
    DefaultTransactionDefinition definition = new DefaultTransactionDefinition();
    definition.setIsolationLevel(isolation);
    this.status = awaitResult(submitTask(() -> manager.getTransaction(definition)));
  }

  ClaimResult claim(Claim claim) {
    return claim(List.of(claim)).getFirst();
  }

  List<ClaimResult> claim(List<Claim> claims) {
    return call(session -> session.claim(claims));
  }

  Ack complete(Completion completion) {
    return complete(List.of(completion)).getFirst();
  }

  List<Ack> complete(List<Completion> completions) {
    return call(session -> session.complete(completions));
  }

  <T> T call(Function<Session, T> work) {
    return awaitResult(submitTask(() -> work.apply(store.join().orElseThrow())));
  }

  void execute(String statement) {
    run(() -> sql.execute(statement));
  }

  String query(String statement) {
    return awaitResult(submitTask(() -> sql.queryForObject(statement, String.class)));
  }

  void commit() {
    run(() -> manager.commit(status));
  }

  void rollback() {
    run(() -> manager.rollback(status));
  }

  void run(Runnable work) {
    awaitResult(CompletableFuture.runAsync(work, thread));
  }

  @Override
  public void close() {
    try {
      if (!status.isCompleted()) {
        var _ = catchThrowable(this::rollback); // The connection may be closed.
      }
    } finally {
      thread.shutdown();
    }
  }

  private <T> CompletableFuture<T> submitTask(Supplier<T> work) {
    return CompletableFuture.supplyAsync(work, thread);
  }

  private static <T> T awaitResult(CompletableFuture<T> result) {
    try {
      return result.orTimeout(90, TimeUnit.SECONDS).join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
  }
}
