package dev.idempotency.spring.internal.aop;

import static java.util.Objects.requireNonNull;

import dev.idempotency.IdempotencyContext;
import java.util.function.Supplier;
import kotlin.coroutines.AbstractCoroutineContextElement;
import kotlin.coroutines.Continuation;
import kotlin.coroutines.CoroutineContext;
import kotlinx.coroutines.ThreadContextElement;
import org.jspecify.annotations.Nullable;

/** Binds the {@link IdempotencyContext} of a call to each thread on which its coroutine resumes. */
final class IdempotencyContextElement extends AbstractCoroutineContextElement
    implements ThreadContextElement<Runnable> {

  private static final CoroutineContext.Key<IdempotencyContextElement> KEY =
      new CoroutineContext.Key<>() {};

  private final Supplier<Runnable> makeCurrent;

  IdempotencyContextElement(Supplier<Runnable> makeCurrent) {
    super(KEY);
    this.makeCurrent = makeCurrent;
  }

  /** Returns a copy of {@code arguments} whose continuation has this element in its context. */
  @SuppressWarnings("unchecked") // The continuation accepts the function's result type.
  @Nullable Object[] addToContinuation(@Nullable Object[] arguments) {
    @Nullable Object[] copy = arguments.clone();
    Continuation<Object> caller = (Continuation<Object>) requireNonNull(copy[copy.length - 1]);
    copy[copy.length - 1] =
        new Continuation<Object>() {
          @Override
          public CoroutineContext getContext() {
            return caller.getContext().plus(IdempotencyContextElement.this);
          }

          @Override
          public void resumeWith(Object result) {
            caller.resumeWith(result);
          }
        };
    return copy;
  }

  @Override
  public Runnable updateThreadContext(CoroutineContext context) {
    return makeCurrent.get();
  }

  @Override
  public void restoreThreadContext(CoroutineContext context, Runnable restore) {
    restore.run();
  }
}
