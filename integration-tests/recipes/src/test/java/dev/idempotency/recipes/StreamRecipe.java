package dev.idempotency.recipes;

import dev.idempotency.Idempotent;
import java.util.function.Consumer;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

/** The code of docs/tasks/cloud-stream.md. */
interface StreamRecipe {

  record Payment(String merchant, String id, long amount) {}

  @Service
  class PaymentService {

    private final JdbcClient jdbc;

    PaymentService(JdbcClient jdbc) {
      this.jdbc = jdbc;
    }

    @Idempotent(
        name = "payments.book",
        key = "#payment.id",
        scope = "#payment.merchant",
        ttl = "15d")
    @Transactional
    public void bookPayment(Payment payment) {
      jdbc.sql("INSERT INTO payments VALUES (:merchant, :id, :amount)")
          .paramSource(payment)
          .update();
    }
  }

  @Configuration
  class PaymentFunctions {

    @Bean
    Consumer<Payment> payments(PaymentService service) {
      return service::bookPayment;
    }
  }
}
