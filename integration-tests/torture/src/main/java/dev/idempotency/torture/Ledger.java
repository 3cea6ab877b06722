package dev.idempotency.torture;

import java.util.List;

/** The postings of all transfers. It has no unique key, so only the library prevents duplicates. */
interface Ledger {

  /** Writes the postings atomically. */
  void post(Posting... postings);

  List<Posting> read();
}
