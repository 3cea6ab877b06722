package dev.idempotency.torture;

/** Executes a transfer through the guarded method of its {@link Guarantee}. */
interface TransferExecutor {

  TransferResponse execute(TransferCommand command);
}
