package dev.idempotency;

import dev.idempotency.Operation.OperationCallback;
import java.lang.reflect.Type;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Describes the guarded call that the current code runs in, and runs its steps. Within a guarded
 * {@code Mono}, it is also in the Reactor context, with this class as its key.
 */
public abstract class IdempotencyContext {

  private static final ThreadLocal<@Nullable IdempotencyContext> CURRENT = new ThreadLocal<>();

  /** For the engine. */
  protected IdempotencyContext() {}

  /**
   * Returns the context of this thread's innermost guarded call.
   *
   * @throws IllegalStateException if there is none
   */
  public static IdempotencyContext current() {
    return find()
        .orElseThrow(() ->
            new IllegalStateException(
                "This thread is not in a guarded call. Call the @Idempotent method through its"
                    + " bean, or use IdempotencyContext.find() where the key is optional."));
  }

  /** Returns the context of this thread's innermost guarded call, if there is one. */
  public static Optional<IdempotencyContext> find() {
    return Optional.ofNullable(CURRENT.get());
  }

  /** Returns the call's key. */
  public abstract String key();

  /** Returns the attempt's number, from 1. An attempt whose record rolled back is not counted. */
  public abstract int attempt();

  /**
   * Returns a key to pass to the next service: 32 hex digits that depend only on the operation, the
   * scope, the key and the step, and so are the same on every attempt. From then on the call's key
   * stays bound to its request, even if the call fails.
   *
   * @throws IdempotencyConfigurationException if another route of the DataSource could derive the
   *     same key for another tenant
   */
  public abstract String deriveKey(String step);

  /** Returns the name of the step for which this context is the current one, if any. */
  public abstract Optional<String> step();

  /**
   * Runs {@code work} as a leased step of this call, or returns the result that an earlier attempt
   * recorded for it. The thread's transaction is suspended meanwhile, so the step stays recorded if
   * that transaction rolls back. May be called on any thread until the call ends, and blocks.
   *
   * @param name unique within the call, and the same on every attempt
   * @throws IllegalStateException if {@code name} is already used, or if the call has ended
   * @throws LeaseLostException if this attempt no longer owns its key
   */
  public final <T, X extends Throwable> T runStep(
      String name, Class<T> resultType, OperationCallback<T, X> work) throws X {
    return runStep(name, (Type) resultType, _ -> {}, work);
  }

  /** Like {@link #runStep(String, Class, OperationCallback)}, with options. */
  public final <T, X extends Throwable> T runStep(
      String name, Class<T> resultType, Consumer<StepOptions> options, OperationCallback<T, X> work)
      throws X {
    return runStep(name, (Type) resultType, options, work);
  }

  /** Like {@link #runStep(String, Class, OperationCallback)}, for a generic result type. */
  public final <T extends @Nullable Object, X extends Throwable> T runStep(
      String name, Type resultType, OperationCallback<T, X> work) throws X {
    return runStep(name, resultType, _ -> {}, work);
  }

  /** Like {@link #runStep(String, Type, OperationCallback)}, with options. */
  public final <T extends @Nullable Object, X extends Throwable> T runStep(
      String name, Type resultType, Consumer<StepOptions> options, OperationCallback<T, X> work)
      throws X {
    return invokeStep(name, resultType, Mode.LEASED, options, work);
  }

  /** Like {@link #runStep(String, Class, OperationCallback)}, without a result. */
  public final <X extends Throwable> void runStep(String name, StepAction<X> work) throws X {
    runStep(name, _ -> {}, work);
  }

  /** Like {@link #runStep(String, StepAction)}, with options. */
  public final <X extends Throwable> void runStep(
      String name, Consumer<StepOptions> options, StepAction<X> work) throws X {
    invokeStep(name, void.class, Mode.LEASED, options, toCallback(work));
  }

  /**
   * Runs {@code work} as a step that takes effect exactly once, or returns the result that an
   * earlier attempt recorded for it. The step's record is written in the thread's transaction, or
   * in a new one if there is none. Every exception rolls that transaction back.
   *
   * @param name unique within the call, and the same on every attempt
   * @throws IdempotencyConfigurationException if the store cannot join a transaction
   * @throws IllegalStateException if {@code name} is already used, or if the call has ended
   * @throws LeaseLostException if this attempt no longer owns its key
   */
  public final <T, X extends Throwable> T runTransactionalStep(
      String name, Class<T> resultType, OperationCallback<T, X> work) throws X {
    return runTransactionalStep(name, (Type) resultType, _ -> {}, work);
  }

  /** Like {@link #runTransactionalStep(String, Class, OperationCallback)}, with options. */
  public final <T, X extends Throwable> T runTransactionalStep(
      String name, Class<T> resultType, Consumer<StepOptions> options, OperationCallback<T, X> work)
      throws X {
    return runTransactionalStep(name, (Type) resultType, options, work);
  }

  /**
   * Like {@link #runTransactionalStep(String, Class, OperationCallback)}, for a generic result
   * type.
   */
  public final <T extends @Nullable Object, X extends Throwable> T runTransactionalStep(
      String name, Type resultType, OperationCallback<T, X> work) throws X {
    return runTransactionalStep(name, resultType, _ -> {}, work);
  }

  /** Like {@link #runTransactionalStep(String, Type, OperationCallback)}, with options. */
  public final <T extends @Nullable Object, X extends Throwable> T runTransactionalStep(
      String name, Type resultType, Consumer<StepOptions> options, OperationCallback<T, X> work)
      throws X {
    return invokeStep(name, resultType, Mode.TRANSACTIONAL, options, work);
  }

  /** Like {@link #runTransactionalStep(String, Class, OperationCallback)}, without a result. */
  public final <X extends Throwable> void runTransactionalStep(String name, StepAction<X> work)
      throws X {
    runTransactionalStep(name, _ -> {}, work);
  }

  /** Like {@link #runTransactionalStep(String, StepAction)}, with options. */
  public final <X extends Throwable> void runTransactionalStep(
      String name, Consumer<StepOptions> options, StepAction<X> work) throws X {
    invokeStep(name, void.class, Mode.TRANSACTIONAL, options, toCallback(work));
  }

  /**
   * Runs a leased step without blocking the caller. {@code work} starts on a virtual thread, and
   * the step ends with the stage that it returns. Cancelling the result does not stop the step.
   */
  public final <T> CompletableFuture<T> runAsyncStep(
      String name, Class<T> resultType, Supplier<? extends CompletionStage<T>> work) {
    return runAsyncStep(name, resultType, _ -> {}, work);
  }

  /** Like {@link #runAsyncStep(String, Class, Supplier)}, with options and any result type. */
  public final <T extends @Nullable Object> CompletableFuture<T> runAsyncStep(
      String name,
      Type resultType,
      Consumer<StepOptions> options,
      Supplier<? extends CompletionStage<T>> work) {
    CompletableFuture<T> result = new CompletableFuture<>();
    Thread.ofVirtual()
        .name("idempotency-step")
        .start(() -> {
          try {
            result.complete(runStep(name, resultType, options, () -> awaitResult(work.get())));
          } catch (Throwable failure) {
            result.completeExceptionally(failure);
          }
        });
    return result;
  }

  /**
   * Executes or replays a step. Every public step method delegates to this one.
   *
   * @param resultType {@code void.class} for a step without a result
   * @param mode {@code LEASED} or {@code TRANSACTIONAL}
   */
  protected abstract @Nullable Object executeStep(
      String name,
      Type resultType,
      Mode mode,
      Consumer<StepOptions> options,
      OperationCallback<?, ?> work)
      throws Throwable;

  @SuppressWarnings({"unchecked", "NullAway"}) // The codec decodes to T, and replays what X threw.
  private <T extends @Nullable Object, X extends Throwable> T invokeStep(
      String name,
      Type resultType,
      Mode mode,
      Consumer<StepOptions> options,
      OperationCallback<T, X> work)
      throws X {
    try {
      return (T) executeStep(name, resultType, mode, options, work);
    } catch (Throwable e) {
      throw (X) e;
    }
  }

  /** The result is ignored, because the step's result type is {@code void}. */
  private static <X extends Throwable> OperationCallback<Boolean, X> toCallback(
      StepAction<X> work) {
    return () -> {
      work.run();
      return true;
    };
  }

  private static <T extends @Nullable Object> T awaitResult(CompletionStage<T> stage)
      throws Throwable {
    try {
      return stage.toCompletableFuture().join();
    } catch (CompletionException e) {
      throw Objects.requireNonNullElse(e.getCause(), e);
    }
  }

  /** Sets the current context, which may be null, and returns the previous one. */
  protected static @Nullable IdempotencyContext swap(@Nullable IdempotencyContext context) {
    IdempotencyContext outer = CURRENT.get();
    CURRENT.set(context);
    return outer;
  }

  /** The code of a step that has no result. */
  @FunctionalInterface
  public interface StepAction<X extends Throwable> {

    /** Performs the effect. */
    void run() throws X;
  }
}
