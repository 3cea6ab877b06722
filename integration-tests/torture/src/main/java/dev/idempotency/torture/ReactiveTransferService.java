package dev.idempotency.torture;

import static java.util.stream.Collectors.joining;

import dev.idempotency.IdempotencyContext;
import dev.idempotency.Idempotent;
import dev.idempotency.Mode;
import dev.idempotency.NotHashed;
import dev.idempotency.OnUncertain;
import dev.idempotency.torture.TransferService.TransferDeclinedException;
import java.time.Duration;
import java.util.stream.Stream;
import org.springframework.r2dbc.core.DatabaseClient;
import org.springframework.transaction.annotation.Transactional;
import reactor.core.publisher.Mono;

/** The methods of {@link TransferService}, on R2DBC. */
class ReactiveTransferService {

  private final DatabaseClient database;

  ReactiveTransferService(DatabaseClient database) {
    this.database = database;
  }

  @Idempotent(name = "transactional", key = "#transfer.id")
  @Transactional
  public Mono<TransferResponse> transferTransactionally(
      Transfer transfer, @NotHashed TransferCommand command) {
    return postTransfer(command, true);
  }

  @Idempotent(
      name = "hold",
      key = "#transfer.id",
      onUncertain = OnUncertain.HOLD,
      retryFor = TransferDeclinedException.class)
  public Mono<TransferResponse> transferWithHold(
      Transfer transfer, @NotHashed TransferCommand command) {
    return postTransfer(command, false);
  }

  @Idempotent(name = "retry", key = "#transfer.id")
  public Mono<TransferResponse> transferWithRetry(
      Transfer transfer, @NotHashed TransferCommand command) {
    return postTransfer(command, false);
  }

  @Idempotent(name = "retry-in-transaction", key = "#transfer.id", mode = Mode.LEASED)
  @Transactional
  public Mono<TransferResponse> transferWithRetryInTransaction(
      Transfer transfer, @NotHashed TransferCommand command) {
    return postTransfer(command, true);
  }

  private Mono<TransferResponse> postTransfer(TransferCommand command, boolean inTransaction) {
    return Mono.deferContextual(context -> {
      TransferPostings postings =
          TransferPostings.create(command, context.get(IdempotencyContext.class).attempt());
      Mono<Void> remainder =
          inTransaction ? post(postings.credit()) : post(postings.debit(), postings.credit());
      return (inTransaction ? post(postings.debit()) : Mono.<Void>empty())
          .then(delay(command.millisBefore()))
          .then(command.declined() ? Mono.error(TransferDeclinedException::new) : remainder)
          .then(delay(command.millisAfter()))
          .then(Mono.fromSupplier(() -> postings.createResponse(command.transfer())));
    });
  }

  private static Mono<?> delay(long millis) {
    return millis == 0 ? Mono.empty() : Mono.delay(Duration.ofMillis(millis));
  }

  private Mono<Void> post(Posting... postings) {
    String rows =
        Stream.of(postings)
            .map(p ->
                "(%d, %d, %d, %d, %d, %d)"
                    .formatted(
                        p.transfer(), p.entry(), p.call(), p.attempt(), p.account(), p.cents()))
            .collect(joining(", "));
    return database.sql("INSERT INTO posting VALUES " + rows).then();
  }
}
