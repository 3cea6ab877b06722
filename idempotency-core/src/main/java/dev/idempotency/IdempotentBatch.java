package dev.idempotency;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Passes a method only those items of a list that were not handled before, in their order.
 *
 * <p>The method is void and has exactly one {@code List} parameter. It is not called when no item
 * is new. Each item has a record of its own, with the guarantees of {@link Idempotent}; all are
 * claimed together and recorded together. Any exception rolls the method's transaction back.
 *
 * <p>If an item is still in flight elsewhere after {@link #maxWait}, or cannot be handled for
 * another reason, the items before it are handled, and then the exception gives its {@linkplain
 * IdempotencyException#position position}.
 *
 * <p>Attributes mean what they do in {@link Idempotent}. Expressions name the item {@code #item}.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
public @interface IdempotentBatch {

  /** An expression for each item's key, such as {@code #item.id}. */
  String key();

  /** The operation's name; the qualified class and method name by default. */
  String name() default "";

  /** An expression for the space that an item's key is unique in. */
  String scope() default "";

  /** Whether an item that one caller sent counts as handled for another. */
  boolean shared() default false;

  /**
   * An expression for what counts as the same item; the item and the other arguments by default.
   */
  String fingerprint() default "";

  /** How long an item's record is kept, or {@code never} for no expiry. */
  String ttl() default "";

  /** The lease expires this long after its last renewal. Defaults to {@code idempotency.lease}. */
  String lease() default "";

  /** How long the batch waits for items that are in flight elsewhere. */
  String maxWait() default "";

  /** Where the records are kept. */
  String store() default "";

  /** Which guarantee the operation gives. */
  Mode mode() default Mode.AUTO;

  /** What follows an attempt that may or may not have taken effect. */
  OnUncertain onUncertain() default OnUncertain.RETRY;

  /** Under {@link OnUncertain#HOLD}, exceptions that are known to have had no effect. */
  Class<? extends Throwable>[] retryFor() default {};
}
