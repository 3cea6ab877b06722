package dev.idempotency.spring.client;

import dev.idempotency.IdempotencyContext;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.reactivestreams.Subscription;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Hooks;
import reactor.core.publisher.Operators;
import reactor.util.context.Context;
import reactor.util.context.ContextView;

/**
 * Writes a step to the Reactor context of each subscriber that the step's thread creates. A request
 * then belongs to the step even if an operator such as {@code retry} starts it on another thread.
 */
final class StepPropagation {

  private StepPropagation() {}

  /** Registers the global hook. A repeated call replaces it. */
  static void registerHook() {
    Hooks.onLastOperator(StepPropagation.class.getName(), StepPropagation::addStep);
  }

  /** Returns the context of this thread's guarded call, or else the subscriber's step, or null. */
  static @Nullable IdempotencyContext findCall(ContextView subscriberContext) {
    IdempotencyContext call = IdempotencyContext.find().orElse(null);
    return call != null ? call : subscriberContext.getOrDefault(IdempotencyContext.class, null);
  }

  private static Publisher<Object> addStep(Publisher<Object> publisher) {
    IdempotencyContext call = IdempotencyContext.find().orElse(null);
    if (call == null || call.step().isEmpty()) {
      return publisher;
    }
    // With automatic context propagation, contextWrite would clear other thread-local values.
    return Operators.<Object, Object>liftPublisher((_, subscriber) ->
            new StepSubscriber(
                subscriber, subscriber.currentContext().put(IdempotencyContext.class, call)))
        .apply(publisher);
  }

  private record StepSubscriber(CoreSubscriber<Object> delegate, Context currentContext)
      implements CoreSubscriber<Object> {

    @Override
    public void onSubscribe(Subscription subscription) {
      delegate.onSubscribe(subscription);
    }

    @Override
    public void onNext(Object value) {
      delegate.onNext(value);
    }

    @Override
    public void onError(Throwable failure) {
      delegate.onError(failure);
    }

    @Override
    public void onComplete() {
      delegate.onComplete();
    }
  }
}
