package dev.idempotency.benchmarks;

import java.util.Collections;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;

/** The request: about 200 bytes as JSON, with a 36-character key. */
public record Order(String id, String customer, List<Line> lines, int receiptBytes) {

  /** One line item of an order. */
  public record Line(String sku, int quantity, long cents) {}

  private static final List<Line> LINES =
      List.of(new Line("teapot", 1, 2490), new Line("cup", 4, 590));

  static Order createUnique() {
    return createUnique(100);
  }

  /** Returns an order of about {@code bytes} as JSON, whose receipt has the same size. */
  static Order ofSize(int bytes) {
    int lineBytes = Baseline.JSON.writeValueAsBytes(LINES.getFirst()).length + 1;
    Order order = createUnique();
    return new Order(
        order.id,
        order.customer,
        Collections.nCopies(bytes / lineBytes - 2, LINES.getFirst()),
        bytes);
  }

  static Order createUnique(int receiptBytes) {
    ThreadLocalRandom random = ThreadLocalRandom.current();
    String id = new UUID(random.nextLong(), random.nextLong()).toString();
    return new Order(id, "customer-4711", LINES, receiptBytes);
  }
}
