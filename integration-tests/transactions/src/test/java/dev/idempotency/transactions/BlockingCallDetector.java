package dev.idempotency.transactions;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import reactor.blockhound.BlockHound;

/** Fails a test during which the library blocked an event loop. */
final class BlockingCallDetector implements AfterEachCallback {

  private static final Queue<Error> VIOLATIONS = new ConcurrentLinkedQueue<>();

  static {
    BlockHound.builder()
        .loadIntegrations()
        .blockingMethodCallback(method -> {
          Error violation = new Error(method + " on " + Thread.currentThread().getName());
          if (isCausedByLibrary(violation.getStackTrace())) {
            VIOLATIONS.add(violation);
          }
        })
        .install();
  }

  private static boolean isCausedByLibrary(StackTraceElement[] stack) {
    for (StackTraceElement frame : stack) {
      String type = frame.getClassName();
      if (type.startsWith("dev.idempotency.")
          && !type.startsWith("dev.idempotency.transactions.")) {
        return true;
      }
      if (type.startsWith("reactor.core.publisher.") || type.contains("ClassLoader")) {
        return false;
      }
    }
    return false;
  }

  @Override
  public void afterEach(ExtensionContext context) {
    Error first = VIOLATIONS.poll();
    VIOLATIONS.clear();
    if (first != null) {
      throw first;
    }
  }
}
