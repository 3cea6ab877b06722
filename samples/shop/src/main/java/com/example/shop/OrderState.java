package com.example.shop;

import org.jspecify.annotations.Nullable;

/** The state of a placed order. Each update increments {@code version}. */
public record OrderState(
    Status status, @Nullable String paymentId, @Nullable String address, int version) {

  /** Transitions follow the declaration order and are irreversible. */
  public enum Status {
    UNPAID,
    PAID,
    CLOSED
  }
}
