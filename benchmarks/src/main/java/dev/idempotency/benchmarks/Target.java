package dev.idempotency.benchmarks;

import java.util.function.DoublePredicate;
import org.jspecify.annotations.Nullable;

/** The threshold that a measurement should meet. */
record Target(String text, @Nullable DoublePredicate test) {

  static final Target NONE = new Target("", null);

  static Target atLeast(double ratio) {
    return new Target(">= " + ratio, value -> value >= ratio);
  }

  static Target atMost(double ratio) {
    return new Target("<= " + ratio, value -> value <= ratio);
  }

  static Target atMost(int amount, Unit unit) {
    return new Target("<= " + unit.format(amount), value -> value <= amount);
  }

  String formatStatus(double value) {
    if (test == null) {
      return "";
    }
    return test.test(value) ? "met" : "**missed**";
  }
}
