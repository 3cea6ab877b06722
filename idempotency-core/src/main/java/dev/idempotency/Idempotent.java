package dev.idempotency;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Makes a repeated call replay the first call's outcome instead of taking effect again.
 *
 * <p>Calls are repeats when they have the same operation name, scope and key. With the JDBC store
 * and a transaction on its DataSource, the record commits with the business data, so the effect
 * happens exactly once. Otherwise a leased claim allows one execution at a time, and {@link
 * #onUncertain} decides what follows a crash between the effect and the record.
 *
 * <p>The annotation works on a bean's method, on an interface or inherited method, and as a
 * meta-annotation. Expressions are SpEL over the arguments ({@code #order}, {@code #p0}) and beans
 * ({@code @tenants}). Durations are in Spring Boot's style and may hold placeholders.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
public @interface Idempotent {

  /** An expression for the key. {@code #requestHash} keys by content, against double submits. */
  String key() default "";

  /**
   * The operation's name; the qualified class and method name by default. Set it, so that a rename
   * keeps the records.
   */
  String name() default "";

  /** An expression for the space that keys are unique in, such as the tenant. */
  String scope() default "";

  /** Whether one caller may get the outcome of another caller's call. */
  boolean shared() default false;

  /** An expression for what counts as the same request; all arguments by default. */
  String fingerprint() default "";

  /** An expression over {@code #result}. When true, the result is not final and frees the key. */
  String unless() default "";

  /** Whether a call needs a key. When false, a call with no key runs unguarded. */
  boolean required() default true;

  /** How long the outcome is kept after the call completes, or {@code never} for no expiry. */
  String ttl() default "";

  /** The lease expires this long after its last renewal. Defaults to {@code idempotency.lease}. */
  String lease() default "";

  /** How long a duplicate waits for a running call. */
  String maxWait() default "";

  /** {@code jdbc}, {@code redis}, {@code layered}, {@code memory}, or the name of a store bean. */
  String store() default "";

  /** Which guarantee the operation gives. */
  Mode mode() default Mode.AUTO;

  /** What a duplicate gets. */
  OnDuplicate onDuplicate() default OnDuplicate.REPLAY;

  /** What follows an attempt that may or may not have taken effect. */
  OnUncertain onUncertain() default OnUncertain.RETRY;

  /** Exceptions that are final outcomes: stored and thrown again, even after a rollback. */
  Class<? extends Throwable>[] replayFor() default {};

  /** Under {@link OnUncertain#HOLD}, exceptions that are known to have had no effect. */
  Class<? extends Throwable>[] retryFor() default {};
}
