package dev.idempotency.web;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import reactor.blockhound.BlockHound;

/** Fails a test during which this library blocked one of Reactor's or Netty's threads. */
final class EventLoopBlockingDetector implements BeforeEachCallback, AfterEachCallback {

  static final Queue<Error> VIOLATIONS = new ConcurrentLinkedQueue<>();

  static {
    BlockHound.builder()
        .loadIntegrations()
        .blockingMethodCallback(method -> {
          Error seen = new Error(method + " on " + Thread.currentThread().getName());
          if (isLibraryCall(seen.getStackTrace())) {
            VIOLATIONS.add(seen);
          }
        })
        .install();
  }

  /**
   * Returns whether the library made the blocking call, and not Spring or a handler that it called.
   */
  private static boolean isLibraryCall(StackTraceElement[] stack) {
    for (StackTraceElement frame : stack) {
      String type = frame.getClassName();
      if (type.startsWith("dev.idempotency.") && !type.startsWith("dev.idempotency.web.")) {
        return true;
      }
      if (type.startsWith("reactor.core.publisher.")
          || type.startsWith("org.springframework.web.")
          || type.contains("ClassLoader")) {
        return false;
      }
    }
    return false;
  }

  /** Another test class may call a synchronous method on an event loop deliberately. */
  @Override
  public void beforeEach(ExtensionContext context) {
    VIOLATIONS.clear();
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
