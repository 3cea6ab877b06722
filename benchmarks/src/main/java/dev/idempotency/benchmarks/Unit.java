package dev.idempotency.benchmarks;

import java.util.Locale;

/** How a figure is printed. */
enum Unit {
  PER_SECOND("%,.0f/s"),
  MICROSECONDS("%,.2f us"),
  MILLISECONDS("%,.2f ms"),
  BYTES("%,.0f B"),
  COUNT("%,.0f"),
  RATIO("%.2f");

  private final String pattern;

  Unit(String pattern) {
    this.pattern = pattern;
  }

  String format(double value) {
    return String.format(Locale.ROOT, pattern, value);
  }
}
