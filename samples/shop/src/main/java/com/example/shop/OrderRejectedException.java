package com.example.shop;

/** A business rule rejected the request. The rollback releases its key, so a retry executes. */
final class OrderRejectedException extends RuntimeException {

  OrderRejectedException(String reason) {
    super(reason);
  }
}
