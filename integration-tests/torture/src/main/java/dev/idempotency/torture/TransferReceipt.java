package dev.idempotency.torture;

/**
 * Identifies one execution of a transfer.
 *
 * @param entry a random id that identifies one execution's postings in the ledger
 */
record TransferReceipt(long entry, int attempt) {}
