package dev.idempotency.spring.internal.messaging;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.OperationOptions;
import dev.idempotency.spring.internal.aop.DefaultInvokerFactory;
import dev.idempotency.spring.internal.aop.IdempotentMethodMetadata;
import dev.idempotency.spring.internal.aop.MethodInvoker;
import dev.idempotency.spring.internal.aop.MethodInvokerFactory;
import dev.idempotency.spring.internal.aop.MethodRequestFactory;
import dev.idempotency.spring.internal.aop.ReturnTypeResolver;
import dev.idempotency.spring.internal.aop.SubmitGuard;
import dev.idempotency.spring.internal.identity.SpringIdentityResolver;
import dev.idempotency.spring.internal.transaction.SpringTransactionProvider;
import java.util.List;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.core.annotation.MergedAnnotations.SearchStrategy;

/** Creates the invokers of message listener methods. */
final class ListenerInvokerFactory implements MethodInvokerFactory {

  private static final List<String> LISTENER_ANNOTATIONS =
      List.of(
          "org.springframework.kafka.annotation.KafkaListener",
          "org.springframework.kafka.annotation.KafkaHandler",
          "org.springframework.amqp.rabbit.annotation.RabbitListener",
          "org.springframework.amqp.rabbit.annotation.RabbitHandler",
          "org.springframework.jms.annotation.JmsListener");

  private static final String ROCKETMQ_CLASS_ANNOTATION =
      "org.apache.rocketmq.spring.annotation.RocketMQMessageListener";

  @Override
  public boolean supports(IdempotentMethodMetadata metadata) {
    var annotations = MergedAnnotations.from(metadata.method(), SearchStrategy.TYPE_HIERARCHY);
    return LISTENER_ANNOTATIONS.stream().anyMatch(annotations::isPresent)
        || (metadata.method().getName().equals("onMessage")
            && MergedAnnotations.from(metadata.type(), SearchStrategy.TYPE_HIERARCHY)
                .isPresent(ROCKETMQ_CLASS_ANNOTATION));
  }

  @Override
  public void configureOptions(
      OperationOptions options, IdempotentMethodMetadata metadata, BeanFactory beanFactory) {
    if (ReturnTypeResolver.resolveKind(metadata) != ReturnTypeResolver.ReturnKind.SYNCHRONOUS) {
      throw new IdempotencyConfigurationException(
          "It is a listener whose result is not complete when the method returns (%s), so a failed claim could not prevent the acknowledgment."
              .formatted(ReturnTypeResolver.resolveKind(metadata)),
          "Make the listener synchronous.");
    }
  }

  @Override
  public MethodInvoker createInvoker(
      IdempotentMethodMetadata metadata,
      MethodRequestFactory requestFactory,
      SpringTransactionProvider transactions,
      BeanFactory beanFactory) {
    return new ListenerInvoker(
        new DefaultInvokerFactory()
            .createInvoker(metadata, requestFactory, transactions, beanFactory),
        transactions,
        beanFactory.getBean(SpringIdentityResolver.class));
  }

  @Override
  public MethodInvoker createSubmitGuardInvoker(SubmitGuard guard) {
    throw new IdempotencyConfigurationException(
        "It is a listener, whose error handler would treat a rejected duplicate as a failure.",
        "Use @Idempotent, with the message's id as the key.");
  }
}
