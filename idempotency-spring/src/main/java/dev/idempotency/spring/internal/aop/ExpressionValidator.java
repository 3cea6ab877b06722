package dev.idempotency.spring.internal.aop;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.internal.request.KeyConverter;
import java.lang.reflect.Method;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.core.ParameterNameDiscoverer;
import org.springframework.core.ResolvableType;
import org.springframework.expression.ParseException;
import org.springframework.expression.spel.SpelNode;
import org.springframework.expression.spel.ast.BeanReference;
import org.springframework.expression.spel.ast.CompoundExpression;
import org.springframework.expression.spel.ast.Indexer;
import org.springframework.expression.spel.ast.InlineMap;
import org.springframework.expression.spel.ast.Projection;
import org.springframework.expression.spel.ast.PropertyOrFieldReference;
import org.springframework.expression.spel.ast.Selection;
import org.springframework.expression.spel.ast.VariableReference;
import org.springframework.expression.spel.standard.SpelExpression;
import org.springframework.util.StringUtils;

/**
 * Parses a method's expressions, and rejects references to unknown variables, beans and properties.
 */
final class ExpressionValidator {

  private final IdempotentMethodMetadata metadata;
  private final BeanFactory beanFactory;
  private final Function<String, SpelExpression> parser;
  private final Map<String, Integer> argumentIndexByName = new LinkedHashMap<>();

  ExpressionValidator(
      IdempotentMethodMetadata metadata,
      BeanFactory beanFactory,
      ParameterNameDiscoverer parameterNames,
      Function<String, SpelExpression> parser) {
    this.parser = parser;
    this.metadata = metadata;
    Method method = metadata.getSignatureMethod();
    this.beanFactory = beanFactory;
    // The annotated method's names take precedence, because an implementation may rename them.
    for (Method declaringMethod : List.of(metadata.annotated(), method)) {
      String[] names = parameterNames.getParameterNames(declaringMethod);
      for (int i = 0; names != null && i < names.length; i++) {
        argumentIndexByName.putIfAbsent(names[i], i);
      }
    }
    for (int i = 0; i < method.getParameterCount(); i++) {
      argumentIndexByName.putIfAbsent("p" + i, i);
      argumentIndexByName.putIfAbsent("a" + i, i);
    }
    if (metadata.batch()) {
      argumentIndexByName.values().removeAll(List.of(metadata.getListParameterIndex()));
      argumentIndexByName.put("item", metadata.getListParameterIndex());
    }
  }

  /** Returns the argument index for each variable name. */
  Map<String, Integer> getArgumentIndexByName() {
    return argumentIndexByName;
  }

  /**
   * Parses and validates {@code text}. Returns null if it is blank.
   *
   * @param extraVariable the name of the variable that this attribute has in addition to the
   *     arguments
   */
  @Nullable SpelExpression parseExpression(
      String attribute, String text, @Nullable String extraVariable) {
    if (text.isBlank()) {
      return null;
    }
    try {
      SpelExpression expression = parser.apply(text);
      validateNode(expression.getAST(), extraVariable, true);
      return expression;
    } catch (ParseException e) {
      throw createException(
          attribute, text, e.getSimpleMessage(), "Use SpEL syntax, as in \"#order.id\".");
    } catch (IdempotencyConfigurationException e) {
      throw createException(attribute, text, e.problem(), e.fix());
    }
  }

  /** Parses a key or scope expression, and adds validation to the operands of {@code +}. */
  @Nullable SpelExpression parseKeyExpression(
      String attribute, String text, @Nullable String extraVariable) {
    SpelExpression expression = parseExpression(attribute, text, extraVariable);
    if (expression == null) {
      return null;
    }
    try {
      ExpressionTypeResolver types = createTypeResolver(extraVariable);
      validateKeyPart(expression.getAST(), types);
      return new RecordKeyValidator(expression, types)
          .addValidation(
              KeyOperandValidator.addValidation(expression, parser), metadata.getOperationName());
    } catch (IdempotencyConfigurationException e) {
      throw createException(attribute, text, e.problem(), e.fix());
    }
  }

  private static void validateKeyPart(SpelNode node, ExpressionTypeResolver types) {
    if (KeyOperandValidator.isBinaryPlus(node) && streamChildren(node).allMatch(types::isNumeric)) {
      throw new IdempotencyConfigurationException(
          "%s has two numeric operands, so different calls could get one key."
              .formatted(node.toStringAST()),
          KeyOperandValidator.COMPOSITE_KEY_FIX);
    }
    Class<?> type = ExpressionTypeResolver.toBoxedClass(types.resolveType(node));
    if (!KeyConverter.mayBeValid(type)) {
      throw new IdempotencyConfigurationException(
          "%s is a %s, which has no stable text.".formatted(node.toStringAST(), type.getName()),
          "Use text, a whole number or a UUID, such as its id, or a list or a record of those.");
    }
    KeyOperandValidator.getKeyChildren(node).forEach(child -> validateKeyPart(child, types));
  }

  private ExpressionTypeResolver createTypeResolver(@Nullable String extraVariable) {
    return new ExpressionTypeResolver(name -> {
      if (name.equals(extraVariable)) {
        return name.equals(IdempotentExpressionEvaluator.RESULT)
            ? ReturnTypeResolver.resolveUnlessType(metadata)
            : ResolvableType.forClass(String.class);
      }
      Integer index = argumentIndexByName.get(name);
      return index == null
          ? ResolvableType.NONE
          : ResolvableType.forType(metadata.getArgumentType(index));
    });
  }

  private static IdempotencyConfigurationException createException(
      String attribute, String text, String problem, String fix) {
    return new IdempotencyConfigurationException(
        "Its %s \"%s\" is not valid: %s".formatted(attribute, text, problem), fix);
  }

  static boolean usesVariable(SpelNode node, String variable) {
    return (node instanceof VariableReference && node.toStringAST().equals("#" + variable))
        || streamChildren(node).anyMatch(child -> usesVariable(child, variable));
  }

  /**
   * Validates {@code node} and its children. If {@code atRoot}, a property reference is invalid,
   * because there is no root object.
   */
  private void validateNode(SpelNode node, @Nullable String extraVariable, boolean atRoot) {
    if (node instanceof VariableReference) {
      validateVariable(node.toStringAST().substring(1), extraVariable);
    } else if (node instanceof BeanReference) {
      validateBean(StringUtils.delete(node.toStringAST().substring(1), "'"));
    } else if (node instanceof PropertyOrFieldReference property && atRoot) {
      throw new IdempotencyConfigurationException(
          "'%s' is neither a variable nor a bean.".formatted(property.getName()),
          "Write an argument as #%s, and a string literal in single quotes."
              .formatted(property.getName()));
    } else if (node instanceof CompoundExpression) {
      var _ = createTypeResolver(extraVariable).resolveType(node);
    }
    boolean hasNestedRoot =
        node instanceof Projection
            || node instanceof Selection
            || node instanceof Indexer
            || node instanceof InlineMap;
    for (int i = 0; i < node.getChildCount(); i++) {
      boolean hasReceiver = node instanceof CompoundExpression && i > 0;
      validateNode(node.getChild(i), extraVariable, atRoot && !hasNestedRoot && !hasReceiver);
    }
  }

  private void validateVariable(String name, @Nullable String extraVariable) {
    if (!argumentIndexByName.containsKey(name)
        && !name.equals(extraVariable)
        && !name.equals("this")) {
      String variableNames =
          Stream.concat(argumentIndexByName.keySet().stream(), Stream.ofNullable(extraVariable))
              .map(variable -> "#" + variable)
              .collect(Collectors.joining(", "));
      throw new IdempotencyConfigurationException(
          "there is no variable #%s.".formatted(name),
          "Use one of [%s]. Parameter names require the compiler's -parameters flag."
              .formatted(variableNames));
    }
  }

  private void validateBean(String name) {
    if (!beanFactory.containsBean(name)) {
      throw new IdempotencyConfigurationException(
          "there is no bean named '%s'.".formatted(name), "Define the bean, or correct its name.");
    }
  }

  static Stream<SpelNode> streamChildren(SpelNode node) {
    return IntStream.range(0, node.getChildCount()).mapToObj(node::getChild);
  }
}
