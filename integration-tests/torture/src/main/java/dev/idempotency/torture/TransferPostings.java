package dev.idempotency.torture;

import java.util.concurrent.ThreadLocalRandom;

/** The two postings of one execution of a transfer. */
record TransferPostings(Posting debit, Posting credit) {

  static TransferPostings create(TransferCommand command, int attempt) {
    Transfer transfer = command.transfer();
    long entry = ThreadLocalRandom.current().nextLong();
    return new TransferPostings(
        new Posting(
            transfer.id(), entry, command.call(), attempt, transfer.from(), -transfer.cents()),
        new Posting(
            transfer.id(), entry, command.call(), attempt, transfer.to(), transfer.cents()));
  }

  TransferResponse createResponse(Transfer transfer) {
    return TransferResponse.create(
        new TransferReceipt(debit.entry(), debit.attempt()), transfer.payloadBytes());
  }
}
