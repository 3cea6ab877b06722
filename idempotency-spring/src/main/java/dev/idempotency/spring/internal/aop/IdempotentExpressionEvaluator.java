package dev.idempotency.spring.internal.aop;

import static java.util.Objects.requireNonNull;

import dev.idempotency.Idempotent;
import dev.idempotency.InvalidIdempotencyKeyException;
import dev.idempotency.UnhashableRequestException;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.context.expression.AnnotatedElementKey;
import org.springframework.context.expression.BeanFactoryResolver;
import org.springframework.context.expression.CachedExpressionEvaluator;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.expression.EvaluationContext;
import org.springframework.expression.EvaluationException;
import org.springframework.expression.Expression;
import org.springframework.expression.spel.standard.SpelExpression;
import org.springframework.expression.spel.support.ReflectivePropertyAccessor;
import org.springframework.expression.spel.support.StandardEvaluationContext;
import org.springframework.expression.spel.support.StandardTypeLocator;

/**
 * Evaluates the SpEL attributes of one annotation. The expressions are parsed and validated at
 * start-up. Arguments are bound as variables, and are never parsed.
 */
public final class IdempotentExpressionEvaluator extends CachedExpressionEvaluator {

  private static final String REQUEST_HASH = "requestHash";
  static final String RESULT = "result";

  private final String operationName;
  private final Idempotent annotation;
  private final Map<String, Integer> argumentIndexByName;
  private final @Nullable SpelExpression key;
  private final @Nullable SpelExpression scope;
  private final @Nullable SpelExpression fingerprint;
  private final @Nullable SpelExpression unless;
  private final boolean keyedByRequestHash;

  /** Holds the resolvers and accessors, whose reflection caches all evaluations share. */
  private final StandardEvaluationContext sharedContext = new StandardEvaluationContext();

  IdempotentExpressionEvaluator(IdempotentMethodMetadata metadata, BeanFactory beanFactory) {
    Map<ExpressionKey, Expression> cache = new HashMap<>();
    AnnotatedElementKey methodKey = new AnnotatedElementKey(metadata.method(), metadata.type());
    ExpressionValidator validator =
        new ExpressionValidator(
            metadata,
            beanFactory,
            getParameterNameDiscoverer(),
            text -> (SpelExpression) getExpression(cache, methodKey, text));
    this.annotation = metadata.annotation();
    this.operationName = metadata.getOperationName();
    this.argumentIndexByName = validator.getArgumentIndexByName();
    this.key = validator.parseKeyExpression("key", annotation.key(), REQUEST_HASH);
    this.keyedByRequestHash =
        key != null && ExpressionValidator.usesVariable(key.getAST(), REQUEST_HASH);
    this.scope = validator.parseKeyExpression("scope", annotation.scope(), null);
    this.fingerprint = validator.parseExpression("fingerprint", annotation.fingerprint(), null);
    this.unless = validator.parseExpression("unless", annotation.unless(), RESULT);
    sharedContext.setPropertyAccessors(
        List.of(new ReflectivePropertyAccessor(), new MapEntryAccessor()));
    sharedContext.setBeanResolver(new BeanFactoryResolver(beanFactory));
    sharedContext.setTypeLocator(new StandardTypeLocator(metadata.type().getClassLoader()));
  }

  boolean isKeyedByRequestHash() {
    return keyedByRequestHash;
  }

  /** Returns false only for a web handler that takes its key from a header. */
  public boolean hasKey() {
    return key != null;
  }

  public boolean hasScope() {
    return scope != null;
  }

  public boolean hasFingerprint() {
    return fingerprint != null;
  }

  @Nullable Object evaluateKey(@Nullable Object[] arguments, byte @Nullable [] requestHash) {
    return evaluateIdPart(
        requireNonNull(key),
        annotation::key,
        arguments,
        requestHash == null ? null : HexFormat.of().formatHex(requestHash));
  }

  @Nullable Object evaluateScope(@Nullable Object[] arguments) {
    return evaluateIdPart(requireNonNull(scope), annotation::scope, arguments, null);
  }

  /** Only an error reads {@code source}, since an annotation's attribute is a reflective call. */
  private @Nullable Object evaluateIdPart(
      Expression expression,
      Supplier<String> source,
      @Nullable Object[] arguments,
      @Nullable String requestHash) {
    try {
      Object value = expression.getValue(createContext(arguments, REQUEST_HASH, requestHash));
      return value instanceof Optional<?> optional ? optional.orElse(null) : value;
    } catch (EvaluationException e) {
      if (NestedExceptionUtils.getRootCause(e)
          instanceof KeyOperandValidator.InvalidOperandException invalid) {
        if (invalid.operand instanceof List || invalid.operand instanceof Record) {
          throw new InvalidIdempotencyKeyException(
              "The expression \"%s\" of %s has a %s as an operand of +. %s"
                  .formatted(
                      source.get(),
                      operationName,
                      invalid.operand.getClass().getName(),
                      KeyOperandValidator.COMPOSITE_KEY_FIX));
        }
        return invalid.operand; // The caller handles it as a null or invalid key.
      }
      throw new InvalidIdempotencyKeyException(formatFailure(source.get(), e), e);
    }
  }

  @Nullable Object evaluateFingerprint(@Nullable Object[] arguments) {
    Expression expression = requireNonNull(fingerprint);
    try {
      return expression.getValue(createContext(arguments, null, null));
    } catch (EvaluationException e) {
      throw new UnhashableRequestException(formatFailure(annotation.fingerprint(), e), e);
    }
  }

  /** Returns a predicate that is true for a result that must not be stored. */
  public Predicate<@Nullable Object> createUnlessPredicate(@Nullable Object[] arguments) {
    Expression expression = unless;
    return expression == null
        ? _ -> false
        : result ->
            Boolean.TRUE.equals(
                expression.getValue(createContext(arguments, RESULT, result), Boolean.class));
  }

  private EvaluationContext createContext(
      @Nullable Object[] arguments, @Nullable String extraName, @Nullable Object extraValue) {
    StandardEvaluationContext context =
        new IdempotentEvaluationContext(argumentIndexByName, arguments, extraName, extraValue);
    sharedContext.applyDelegatesTo(context);
    return context;
  }

  private String formatFailure(String source, EvaluationException e) {
    return "The expression \"%s\" of %s failed: %s"
        .formatted(
            source,
            operationName,
            e.getCause() == null
                ? e.getSimpleMessage()
                : NestedExceptionUtils.getMostSpecificCause(e));
  }
}
