package dev.idempotency.torture;

import java.util.Random;
import java.util.zip.CRC32C;

/** The return value of the guarded methods, and therefore the stored result. */
@SuppressWarnings("ArrayRecordComponent") // Compared by checksum, never with equals.
record TransferResponse(TransferReceipt receipt, byte[] payload) {

  /** The payload is a function of {@code receipt}, so that the checker can recompute it. */
  static TransferResponse create(TransferReceipt receipt, int payloadBytes) {
    byte[] payload = new byte[payloadBytes];
    new Random(receipt.entry()).nextBytes(payload);
    return new TransferResponse(receipt, payload);
  }

  /** Returns the CRC-32C of {@code payload}, which is 0 for an empty one. */
  long computeChecksum() {
    CRC32C checksum = new CRC32C();
    checksum.update(payload);
    return checksum.getValue();
  }
}
