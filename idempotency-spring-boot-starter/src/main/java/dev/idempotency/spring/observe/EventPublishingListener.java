package dev.idempotency.spring.observe;

import dev.idempotency.LeaseLostEvent;
import dev.idempotency.TakeoverEvent;
import dev.idempotency.internal.observation.IdempotencyListener;
import dev.idempotency.spi.RecordId;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.context.ApplicationEventPublisher;

/**
 * Publishes the events that may indicate a duplicate effect. An exception from a listener is
 * logged, and does not fail the call.
 */
class EventPublishingListener implements IdempotencyListener {

  private static final Logger log = LoggerFactory.getLogger(EventPublishingListener.class);

  private final ApplicationEventPublisher publisher;

  EventPublishingListener(ApplicationEventPublisher publisher) {
    this.publisher = publisher;
  }

  @Override
  public void onTakeover(RecordId id, int attempt) {
    publish(new TakeoverEvent(id.operation(), id.scope(), id.key(), attempt));
  }

  @Override
  public void onLeaseLost(RecordId id, int attempt) {
    publish(new LeaseLostEvent(id.operation(), id.scope(), id.key(), attempt));
  }

  private void publish(Object event) {
    try {
      publisher.publishEvent(event);
    } catch (RuntimeException e) {
      log.error("A listener for {} failed", event.getClass().getSimpleName(), e);
    }
  }
}
