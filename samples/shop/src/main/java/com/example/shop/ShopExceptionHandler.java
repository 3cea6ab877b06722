package com.example.shop;

import org.springframework.dao.EmptyResultDataAccessException;
import org.springframework.http.HttpStatus;
import org.springframework.http.ProblemDetail;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.RestControllerAdvice;

/** Maps the shop's exceptions to HTTP statuses. The starter maps the idempotency exceptions. */
@RestControllerAdvice
class ShopExceptionHandler {

  @ExceptionHandler(EmptyResultDataAccessException.class)
  ProblemDetail handleNotFound() {
    return ProblemDetail.forStatus(HttpStatus.NOT_FOUND);
  }

  @ExceptionHandler
  ProblemDetail handleRejection(OrderRejectedException e) {
    return ProblemDetail.forStatusAndDetail(HttpStatus.CONFLICT, e.getMessage());
  }
}
