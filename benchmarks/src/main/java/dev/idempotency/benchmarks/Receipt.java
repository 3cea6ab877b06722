package dev.idempotency.benchmarks;

import java.util.Base64;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;

/** The result. {@code number} is random, which distinguishes a replay from a second execution. */
public record Receipt(String orderId, long number, String text) {

  /** The size of a receipt as JSON, excluding {@code text}. */
  private static final int FIXED_BYTES = 88;

  private static final Map<Integer, String> TEXTS = new ConcurrentHashMap<>();

  /** The work that every variant guards. */
  static Receipt of(Order order) {
    String text = TEXTS.computeIfAbsent(order.receiptBytes() - FIXED_BYTES, Receipt::createText);
    return new Receipt(order.id(), ThreadLocalRandom.current().nextLong(), text);
  }

  /** Returns random text, so that server-side compression does not reduce its size. */
  private static String createText(int length) {
    byte[] bytes = new byte[length];
    new SplittableRandom(1).nextBytes(bytes);
    return Base64.getUrlEncoder().encodeToString(bytes).substring(0, length);
  }
}
