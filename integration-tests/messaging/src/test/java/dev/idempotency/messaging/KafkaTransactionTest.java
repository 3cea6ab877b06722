package dev.idempotency.messaging;

import static dev.idempotency.messaging.ListenerApplication.awaitCondition;
import static dev.idempotency.messaging.ListenerApplication.createMessageBody;
import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.Idempotent;
import dev.idempotency.RequestInProgressException;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.junit.jupiter.api.Test;
import org.springframework.aop.Advisor;
import org.springframework.aop.support.NameMatchMethodPointcutAdvisor;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Role;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.annotation.TopicPartition;
import org.springframework.kafka.transaction.KafkaTransactionManager;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;
import org.springframework.transaction.annotation.EnableTransactionManagement;

/** Transactions that begin before the idempotency advice and complete after it has returned. */
class KafkaTransactionTest {

  @Test
  void abortOfKafkaTransactionReleasesKey() {
    try (ListenerApplication application =
        new KafkaApplication(
            List.of(NonTransactionalListener.class),
            "spring.kafka.producer.transaction-id-prefix=" + UUID.randomUUID())) {
      AtomicBoolean aborted = new AtomicBoolean();
      application
          .context
          .getBean(KafkaTransactionManager.class)
          .addListener(
              new TransactionExecutionListener() {
                @Override
                public void beforeCommit(TransactionExecution transaction) {
                  if (aborted.compareAndSet(false, true)) {
                    throw new IllegalStateException("The first commit fails");
                  }
                }
              });
      String body = createMessageBody();

      application.send(body, body);

      application.awaitDeliveries(body, 3);
      application.awaitAcknowledged();
      assertThat(application.handler.invocations).containsExactly(List.of(body), List.of(body));
    }
  }

  @Test
  void redeliveryRollsBackOuterTransactionAdvice() {
    try (ListenerApplication application =
        new KafkaApplication(
            List.of(KafkaApplication.SingleListener.class, OuterTransactionAdvice.class),
            "idempotency.store=redis")) {
      String body = createMessageBody();
      application.handler.enqueueAction((_, _) -> {
        application.handler.insertEffect(body);
        throw new RequestInProgressException("A nested call is in progress");
      });

      application.send(body);

      awaitCondition().until(() -> application.handler.invocations.size() == 2);
      application.awaitSingleEffects(body);
    }
  }

  static class NonTransactionalListener {

    @Autowired ScriptedMessageHandler handler;

    @KafkaListener(topicPartitions = @TopicPartition(topic = "${channel}", partitions = "0"))
    @Idempotent(name = "kafka", key = "@handler.extractId(#body)")
    public void onMessage(String body) {
      handler.invocations.add(List.of(body));
    }
  }

  /**
   * The idempotency advice is inserted after unknown advice, and so after this transaction advice.
   */
  @EnableTransactionManagement(order = 0, proxyTargetClass = true)
  static class OuterTransactionAdvice {

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static Advisor unorderedAdvisor() {
      NameMatchMethodPointcutAdvisor advisor =
          new NameMatchMethodPointcutAdvisor((MethodInterceptor) MethodInvocation::proceed);
      advisor.setMappedName("onMessage");
      advisor.setClassFilter(type -> type == KafkaApplication.SingleListener.class);
      return advisor;
    }
  }
}
