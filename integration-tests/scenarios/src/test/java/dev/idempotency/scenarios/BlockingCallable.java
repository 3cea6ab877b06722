package dev.idempotency.scenarios;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/** A method body that blocks until the test releases it, and then calls {@code delegate}. */
final class BlockingCallable implements Callable<String> {

  /** A method body that fails the test if it is executed. */
  static final Callable<String> FAIL_IF_CALLED =
      () -> {
        throw new AssertionError("The method body was executed for a duplicate call");
      };

  private final CountDownLatch entered = new CountDownLatch(1);
  private final CountDownLatch released = new CountDownLatch(1);
  private final Callable<String> delegate;
  private Future<String> call;

  private BlockingCallable(Callable<String> delegate) {
    this.delegate = delegate;
  }

  /** Runs {@code call} on another thread, and returns once it has entered the method body. */
  static BlockingCallable startBlocked(
      Function<BlockingCallable, String> call, Callable<String> delegate) throws Exception {
    BlockingCallable body = new BlockingCallable(delegate);
    body.call = ConcurrentCalls.submit(() -> call.apply(body));
    if (!body.entered.await(20, TimeUnit.SECONDS)) {
      throw new AssertionError(
          "The method body was not entered within 20 s; result: "
              + body.call.get(1, TimeUnit.SECONDS));
    }
    return body;
  }

  @Override
  public String call() throws Exception {
    entered.countDown();
    assertThat(released.await(60, TimeUnit.SECONDS)).isTrue();
    return delegate.call();
  }

  /** Unblocks the method body and returns the result of the call. */
  String releaseAndGetResult() throws Exception {
    released.countDown();
    return ConcurrentCalls.getResult(call);
  }
}
