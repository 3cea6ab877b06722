package dev.idempotency.messaging;

import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.Idempotency;
import dev.idempotency.Idempotent;
import dev.idempotency.IdempotentBatch;
import dev.idempotency.spring.IdempotencyAutoConfiguration;
import java.util.ArrayList;
import java.util.List;
import org.apache.rocketmq.spring.annotation.RocketMQMessageListener;
import org.apache.rocketmq.spring.core.RocketMQListener;
import org.junit.jupiter.api.Test;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.amqp.support.AmqpHeaders;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.aop.AopAutoConfiguration;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.messaging.handler.annotation.Header;
import org.springframework.stereotype.Component;
import org.springframework.transaction.annotation.Transactional;

/** Calls the listeners of the documentation directly, without a container. */
class MessagingExamplesTest {

  private static final List<Object> HANDLED = new ArrayList<>();

  record Payment(String id) {}

  record Result(String id) {}

  static class Listeners {

    @KafkaListener(topics = "payments")
    @Idempotent(name = "payments.book", key = "#payment.id", ttl = "15d")
    @Transactional
    public void book(Payment payment) {
      HANDLED.add("booked");
    }

    @RabbitListener(queues = "payments")
    @Idempotent(name = "payments.notify", key = "#id")
    public void notify(Payment payment, @Header(AmqpHeaders.MESSAGE_ID) String id) {
      HANDLED.add("notified");
    }

    @KafkaListener(topics = "results", batch = "true")
    @IdempotentBatch(name = "results.count", key = "#item.id")
    @Transactional
    public void count(List<Result> results) {
      HANDLED.add("counted");
    }
  }

  @Component
  @RocketMQMessageListener(topic = "payments", consumerGroup = "booking")
  static class BookingListener implements RocketMQListener<Payment> {

    @Override
    @Idempotent(name = "payments.post", key = "#payment.id", ttl = "15d")
    @Transactional
    public void onMessage(Payment payment) {
      HANDLED.add("posted");
    }
  }

  @Test
  void eachListenerExecutesOnce() {
    new ApplicationContextRunner()
        .withConfiguration(
            AutoConfigurations.of(AopAutoConfiguration.class, IdempotencyAutoConfiguration.class))
        .withPropertyValues("idempotency.store=memory")
        .withUserConfiguration(Listeners.class, BookingListener.class)
        .run(context -> {
          Listeners listeners = context.getBean(Listeners.class);
          Idempotency idempotency = context.getBean(Idempotency.class);
          List<Result> results = List.of(new Result("1"));
          for (int copy = 0; copy < 2; copy++) {
            listeners.book(new Payment("1"));
            listeners.notify(new Payment("1"), "message-1");
            context.getBean(BookingListener.class).onMessage(new Payment("1"));
            listeners.count(results);
            idempotency
                .operation("results.sum")
                .executeBatch(results, Result::id, unprocessed -> HANDLED.add("summed"));
          }
        });

    assertThat(HANDLED).containsExactly("booked", "notified", "posted", "counted", "summed");
  }
}
