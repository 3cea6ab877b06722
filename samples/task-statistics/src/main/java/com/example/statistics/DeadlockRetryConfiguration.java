package com.example.statistics;

import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.dao.PessimisticLockingFailureException;
import org.springframework.kafka.listener.DefaultErrorHandler;
import org.springframework.util.backoff.FixedBackOff;

/** Retries the whole batch, because a deadlock rolls back the whole transaction. */
@Configuration(proxyBeanMethods = false)
class DeadlockRetryConfiguration {

  @Bean
  DefaultErrorHandler errorHandler() {
    var handler = new DefaultErrorHandler(new FixedBackOff(50, FixedBackOff.UNLIMITED_ATTEMPTS));
    handler.defaultFalse();
    handler.addRetryableExceptions(PessimisticLockingFailureException.class);
    return handler;
  }
}
