package dev.idempotency.spring.internal.messaging;

import java.time.Duration;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Signals that a message must be redelivered, for a reason that is independent of its content. */
public final class RedeliveryException extends RuntimeException {

  /** The delay before a redelivery, which prevents a busy loop during a store outage. */
  public static final Duration DELAY = Duration.ofMillis(500);

  private static final int MAX_CAUSE_DEPTH = 100;

  public RedeliveryException(@Nullable Throwable cause) {
    super("The message was not processed and will be redelivered", cause, false, false);
  }

  public static Stream<Throwable> streamCauses(@Nullable Throwable failure) {
    return Stream.iterate(failure, Objects::nonNull, Throwable::getCause).limit(MAX_CAUSE_DEPTH);
  }

  public static void sleepBeforeRedelivery() {
    try {
      Thread.sleep(DELAY.toMillis());
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
    }
  }
}
