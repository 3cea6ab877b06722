package dev.idempotency.spring.internal.messaging;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Detects a message whose own statement breaks the database connection, as an oversized insert does
 * on MariaDB. The exception is the same as in an outage, but in an outage the next delivery gets no
 * connection, and so does not reach the listener. There is one instance per container.
 */
public final class ConnectionLossLimit {

  private static final int MAX_LOSSES = 3;
  private static final int MAX_TRACKED_MESSAGES = 10_000;

  private final SequencedMap<Object, Integer> lossCountByMessage = new LinkedHashMap<>();

  /** Counts one lost connection for each message. Returns whether one has reached the limit. */
  synchronized boolean recordLoss(List<?> messageIds) {
    int highestCount = 0;
    for (Object id : messageIds.stream().distinct().toList()) {
      highestCount = Math.max(highestCount, lossCountByMessage.merge(id, 1, Integer::sum));
    }
    while (lossCountByMessage.size() > Math.max(MAX_TRACKED_MESSAGES, messageIds.size())) {
      lossCountByMessage.pollFirstEntry();
    }
    return highestCount >= MAX_LOSSES;
  }

  /** Resets the counts of messages that were handled. */
  synchronized void reset(Supplier<List<?>> messageIds) {
    if (!lossCountByMessage.isEmpty()) {
      messageIds.get().forEach(lossCountByMessage::remove);
    }
  }

  /** Marks {@code failure} as one for the application's error handling, and keeps its type. */
  static void mark(Throwable failure) {
    failure.addSuppressed(new LimitReachedException());
  }

  static boolean isMarked(Throwable failure) {
    return Stream.of(failure.getSuppressed()).anyMatch(LimitReachedException.class::isInstance);
  }

  private static final class LimitReachedException extends RuntimeException {

    LimitReachedException() {
      super(
          "The listener lost its database connection in %d deliveries of the same message, so this is not treated as an outage"
              .formatted(MAX_LOSSES),
          null,
          false,
          false);
    }
  }
}
