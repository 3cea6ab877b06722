spring.cloud.function.definition: payments
spring.cloud.stream.bindings.payments-in-0:
  destination: payments
  group: accounting
  consumer:
    max-attempts: 2147483647
    default-retryable: false
    retryable-exceptions:
      dev.idempotency.RequestInProgressException: true
      dev.idempotency.StoreUnavailableException: true
      dev.idempotency.LeaseLostException: true
      org.springframework.transaction.CannotCreateTransactionException: true
      org.springframework.dao.TransientDataAccessException: true
