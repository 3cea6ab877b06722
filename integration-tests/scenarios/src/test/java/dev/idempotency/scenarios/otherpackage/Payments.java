package dev.idempotency.scenarios.otherpackage;

import dev.idempotency.Idempotent;

/** Has the same simple name, and the same method, as a class in another package. */
public class Payments {

  @Idempotent(key = "#key")
  public String charge(String key) {
    return "other package";
  }
}
