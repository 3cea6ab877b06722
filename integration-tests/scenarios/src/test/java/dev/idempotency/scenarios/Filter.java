package dev.idempotency.scenarios;

import java.util.regex.Pattern;

/**
 * Reflection cannot access the fields of {@code Pattern}, so storing this needs a Jackson module.
 */
final class Filter {

  private final Pattern pattern;

  Filter(String expression) {
    this.pattern = Pattern.compile(expression);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Filter filter && toString().equals(filter.toString());
  }

  @Override
  public int hashCode() {
    return toString().hashCode();
  }

  @Override
  public String toString() {
    return pattern.pattern();
  }
}
