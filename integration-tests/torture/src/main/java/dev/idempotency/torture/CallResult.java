package dev.idempotency.torture;

import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The result of one call.
 *
 * @param code "ok", the code of the library's exception, or the simple class name of any other
 *     exception
 * @param payloadChecksum the checksum of the payload that the caller received
 */
record CallResult(String code, @Nullable TransferReceipt receipt, long payloadChecksum) {

  static final CallResult NONE = failure("none");
  static final CallResult IN_PROGRESS = failure("request-in-progress");
  static final CallResult UNKNOWN = failure("outcome-unknown");

  private static final Set<String> FINAL_CODES =
      Set.of("ok", UNKNOWN.code, "request-mismatch", "result-unavailable");

  static CallResult of(TransferResponse response) {
    return new CallResult("ok", response.receipt(), response.computeChecksum());
  }

  static CallResult failure(String code) {
    return new CallResult(code, null, 0);
  }

  static CallResult parse(String line) {
    String[] fields = line.split(" ", -1);
    return fields.length == 1
        ? failure(line)
        : new CallResult(
            fields[0],
            new TransferReceipt(Long.parseLong(fields[1]), Integer.parseInt(fields[2])),
            Long.parseLong(fields[3]));
  }

  /** Returns true if a retry would get the same result. */
  boolean isFinal() {
    return FINAL_CODES.contains(code);
  }

  String format() {
    return receipt == null
        ? code
        : code + " " + receipt.entry() + " " + receipt.attempt() + " " + payloadChecksum;
  }
}
