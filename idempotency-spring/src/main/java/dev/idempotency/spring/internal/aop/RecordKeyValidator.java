package dev.idempotency.spring.internal.aop;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.InvalidIdempotencyKeyException;
import dev.idempotency.internal.request.CompositeKeys;
import java.lang.reflect.RecordComponent;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.core.ResolvableType;
import org.springframework.expression.EvaluationContext;
import org.springframework.expression.spel.SpelNode;
import org.springframework.expression.spel.SpelParserConfiguration;
import org.springframework.expression.spel.ast.SpelNodeImpl;
import org.springframework.expression.spel.standard.SpelExpression;

/**
 * Rejects a key part whose declared type admits different record classes. The text of a record
 * omits its class, so {@code Paid(42)} and {@code Cancelled(42)} would be one key. {@code Object}
 * and the JDK's interfaces also declare scalar ids, so their values are checked at each call.
 */
final class RecordKeyValidator {

  private static final String FIX =
      "Declare a record class, or list the parts with the class name, as in \"{#event.class.simpleName, #event.id}\".";

  private final Set<Class<?>> declaredRecordClasses = new HashSet<>();

  /** Validates the declared types of the parts of {@code expression}. */
  RecordKeyValidator(SpelExpression expression, ExpressionTypeResolver types) {
    validateNode(expression.getAST(), types);
  }

  /**
   * Returns {@code expression} with a check that its value has no record of an undeclared class.
   */
  @SuppressWarnings("deprecation") // The constructor's successor is missing from Spring 6.
  SpelExpression addValidation(SpelExpression expression, String operation) {
    return new SpelExpression(
        expression.getExpressionString(),
        (SpelNodeImpl) expression.getAST(),
        new SpelParserConfiguration()) {
      @Override
      public @Nullable Object getValue(EvaluationContext context) {
        Object value = expression.getValue(context);
        for (Class<?> recordClass : CompositeKeys.findRecordClasses(value)) {
          if (!declaredRecordClasses.contains(recordClass)) {
            throw new InvalidIdempotencyKeyException(
                "The key or scope of %s contains a %s that is not declared as that class, so records of different classes with equal components would get one key. %s"
                    .formatted(operation, recordClass.getName(), FIX));
          }
        }
        return value;
      }
    };
  }

  private void validateNode(SpelNode node, ExpressionTypeResolver types) {
    if (KeyOperandValidator.isBinaryPlus(node)) {
      return; // A record is not a valid operand.
    }
    validateType(node.toStringAST(), types.resolveType(node), new HashSet<>());
    KeyOperandValidator.getKeyChildren(node).forEach(child -> validateNode(child, types));
  }

  private void validateType(String source, ResolvableType type, Set<String> visitedTypes) {
    if (!visitedTypes.add(type.toString())) {
      return;
    }
    Class<?> rawClass = type.toClass();
    if (rawClass.isRecord()) {
      declaredRecordClasses.add(rawClass);
      for (RecordComponent component : rawClass.getRecordComponents()) {
        validateType(
            source + "." + component.getName(),
            ResolvableType.forType(component.getGenericType(), type),
            visitedTypes);
      }
    } else if (rawClass == Optional.class) {
      validateType(source, type.getGeneric(0), visitedTypes);
    } else if (List.class.isAssignableFrom(rawClass)) {
      validateType("an element of " + source, type.asCollection().getGeneric(0), visitedTypes);
    } else if (isRecordSupertype(rawClass)) {
      throw new IdempotencyConfigurationException(
          "%s is declared as %s, so records of different classes with equal components would get one key."
              .formatted(source, rawClass.getName()),
          FIX);
    }
  }

  /** Excludes the JDK's interfaces, such as {@code Serializable}, which also declare scalar ids. */
  private static boolean isRecordSupertype(Class<?> type) {
    if (!type.isInterface()) {
      return type == Record.class;
    }
    if (type.isSealed()) {
      return Arrays.stream(type.getPermittedSubclasses())
          .anyMatch(subclass -> subclass.isRecord() || isRecordSupertype(subclass));
    }
    return !type.getName().startsWith("java.") && !CharSequence.class.isAssignableFrom(type);
  }
}
