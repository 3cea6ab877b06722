package dev.idempotency.torture;

/**
 * A request to transfer money.
 *
 * @param id the idempotency key
 * @param payloadBytes the size of the payload in its {@link TransferResponse}
 */
record Transfer(long id, Guarantee guarantee, int from, int to, long cents, int payloadBytes) {

  /** Creates a transfer without a payload. */
  Transfer(long id, Guarantee guarantee, int from, int to, long cents) {
    this(id, guarantee, from, to, cents, 0);
  }
}
