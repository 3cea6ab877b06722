package dev.idempotency.torture;

import dev.idempotency.IdempotencyContext;
import dev.idempotency.Idempotent;
import dev.idempotency.Mode;
import dev.idempotency.NotHashed;
import dev.idempotency.OnUncertain;
import java.time.Duration;
import org.springframework.transaction.annotation.Transactional;

/** The guarded methods, one for each {@link Guarantee}. */
class TransferService {

  /** Thrown before the method has any effect. */
  static final class TransferDeclinedException extends RuntimeException {}

  private final Ledger ledger;

  TransferService(Ledger ledger) {
    this.ledger = ledger;
  }

  @Idempotent(name = "transactional", key = "#transfer.id")
  @Transactional
  public TransferResponse transferTransactionally(
      Transfer transfer, @NotHashed TransferCommand command) {
    return postTransfer(command, true);
  }

  @Idempotent(
      name = "hold",
      key = "#transfer.id",
      onUncertain = OnUncertain.HOLD,
      retryFor = TransferDeclinedException.class)
  public TransferResponse transferWithHold(Transfer transfer, @NotHashed TransferCommand command) {
    return postTransfer(command, false);
  }

  @Idempotent(name = "retry", key = "#transfer.id", mode = Mode.LEASED)
  public TransferResponse transferWithRetry(Transfer transfer, @NotHashed TransferCommand command) {
    return postTransfer(command, false);
  }

  @Idempotent(name = "retry-in-transaction", key = "#transfer.id", mode = Mode.LEASED)
  @Transactional
  public TransferResponse transferWithRetryInTransaction(
      Transfer transfer, @NotHashed TransferCommand command) {
    return postTransfer(command, true);
  }

  /** In a transaction, posts the debit separately so that a partial commit is detectable. */
  private TransferResponse postTransfer(TransferCommand command, boolean inTransaction) {
    TransferPostings postings =
        TransferPostings.create(command, IdempotencyContext.current().attempt());
    if (inTransaction) {
      ledger.post(postings.debit());
    }
    Timeouts.sleep(Duration.ofMillis(command.millisBefore()));
    if (command.declined()) {
      throw new TransferDeclinedException();
    }
    if (inTransaction) {
      ledger.post(postings.credit());
    } else {
      ledger.post(postings.debit(), postings.credit());
    }
    Timeouts.sleep(Duration.ofMillis(command.millisAfter()));
    return postings.createResponse(command.transfer());
  }
}
