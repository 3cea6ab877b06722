package dev.idempotency.torture;

/** A row of the ledger. An effect is two of them with one entry number: a debit and a credit. */
record Posting(long transfer, long entry, long call, int attempt, int account, long cents) {}
