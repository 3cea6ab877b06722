package dev.idempotency.spring.internal.rocketmq;

import static dev.idempotency.spring.internal.messaging.AbstractListenerContainerPostProcessor.hasIdempotentMethod;

import dev.idempotency.spring.internal.messaging.ConnectionLossLimit;
import dev.idempotency.spring.internal.messaging.RetryingDeliveryContext;
import java.util.List;
import java.util.Objects;
import org.aopalliance.intercept.MethodInterceptor;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.ConsumeOrderlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.consumer.listener.MessageListenerOrderly;
import org.apache.rocketmq.spring.support.DefaultRocketMQListenerContainer;
import org.apache.rocketmq.spring.support.DefaultRocketMQListenerContainer.DefaultMessageListenerConcurrently;
import org.apache.rocketmq.spring.support.DefaultRocketMQListenerContainer.DefaultMessageListenerOrderly;
import org.springframework.aop.framework.Advised;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.core.PriorityOrdered;

/** Configures the containers of idempotent RocketMQ listeners, before their consumers start. */
public final class RocketMqListenerContainerPostProcessor
    implements BeanPostProcessor, PriorityOrdered {

  @Override
  public int getOrder() {
    return LOWEST_PRECEDENCE;
  }

  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    if (bean instanceof DefaultRocketMQListenerContainer container
        && getListenerBean(container) instanceof Advised proxy
        && hasIdempotentMethod(proxy, null)) {
      proxy.addAdvice(0, (MethodInterceptor) RetryingDeliveryContext::reportFailure);
      decorateListener(container.getConsumer());
    }
    return bean;
  }

  private static Object getListenerBean(DefaultRocketMQListenerContainer container) {
    return Objects.<Object>requireNonNullElseGet(
        container.getRocketMQListener(), container::getRocketMQReplyListener);
  }

  /** Leaves a listener unchanged that the application has set in {@code prepareStart}. */
  private static void decorateListener(DefaultMQPushConsumer consumer) {
    ConnectionLossLimit limit = new ConnectionLossLimit();
    if (consumer.getMessageListener() instanceof DefaultMessageListenerConcurrently listener) {
      consumer.setMessageListener(
          (MessageListenerConcurrently)
              (messages, context) ->
                  RocketMqDeliveryContext.deliverAll(
                          consumer,
                          context.getMessageQueue(),
                          messages,
                          limit,
                          message ->
                              listener.consumeMessage(List.of(message), context)
                                  == ConsumeConcurrentlyStatus.CONSUME_SUCCESS)
                      ? ConsumeConcurrentlyStatus.CONSUME_SUCCESS
                      : ConsumeConcurrentlyStatus.RECONSUME_LATER);
    } else if (consumer.getMessageListener() instanceof DefaultMessageListenerOrderly listener) {
      consumer.setMessageListener(
          (MessageListenerOrderly)
              (messages, context) ->
                  RocketMqDeliveryContext.deliverAll(
                          consumer,
                          context.getMessageQueue(),
                          messages,
                          limit,
                          message ->
                              listener.consumeMessage(List.of(message), context)
                                  == ConsumeOrderlyStatus.SUCCESS)
                      ? ConsumeOrderlyStatus.SUCCESS
                      : ConsumeOrderlyStatus.SUSPEND_CURRENT_QUEUE_A_MOMENT);
    }
  }
}
