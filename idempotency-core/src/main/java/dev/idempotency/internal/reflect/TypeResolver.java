package dev.idempotency.internal.reflect;

import java.lang.reflect.Field;
import java.lang.reflect.GenericArrayType;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.lang.reflect.TypeVariable;
import java.lang.reflect.WildcardType;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Resolves generic types. Both stored formats omit a class name that equals the resolved type, so
 * the rules in which the two constants differ are part of those formats and must not be unified.
 */
public enum TypeResolver {

  /**
   * The rules of the request hash. A type variable resolves to its argument, or else to its bound
   * without type arguments. {@code T[]} resolves to an array of the resolved {@code T}.
   */
  HASH {
    @Override
    ResolvedType resolveVariable(TypeVariable<?> variable, Map<Type, ResolvedType> bindings) {
      ResolvedType argument = bindings.get(variable);
      Type bound = variable.getBounds()[0];
      return argument != null
          ? argument
          : resolve(bound instanceof ParameterizedType ? erase(bound) : bound, bindings);
    }

    @Override
    Class<?> getArrayClass(GenericArrayType array, ResolvedType component) {
      return component.rawClass().arrayType();
    }
  },

  /**
   * The rules of the outcome codec. A type variable resolves to its argument if that satisfies the
   * bound, or else to the bound with its type arguments. {@code T[]} has the class of its erasure.
   */
  CODEC {
    @Override
    ResolvedType resolveVariable(TypeVariable<?> variable, Map<Type, ResolvedType> bindings) {
      ResolvedType argument = bindings.get(variable);
      if (argument != null && erase(variable).isAssignableFrom(argument.rawClass())) {
        return argument;
      }
      // Binding the variable to its erasure terminates a recursive bound.
      Map<Type, ResolvedType> erasedBindings = new HashMap<>(bindings);
      erasedBindings.put(variable, new ResolvedType(erase(variable), List.of()));
      return resolve(variable.getBounds()[0], erasedBindings);
    }

    @Override
    Class<?> getArrayClass(GenericArrayType array, ResolvedType component) {
      return erase(array);
    }
  };

  abstract ResolvedType resolveVariable(TypeVariable<?> variable, Map<Type, ResolvedType> bindings);

  abstract Class<?> getArrayClass(GenericArrayType array, ResolvedType component);

  /** Resolves {@code type} with no type variable bound. */
  public ResolvedType resolveType(Type type) {
    return resolve(type, Map.of());
  }

  /** Resolves the type of {@code field}, which {@code owner} declares or inherits. */
  public ResolvedType resolveField(ResolvedType owner, Field field) {
    return resolve(field.getGenericType(), findBindings(owner, field.getDeclaringClass()));
  }

  /**
   * Resolves the type parameter of {@code supertype} at {@code index}, as bound by {@code type}.
   */
  public ResolvedType resolveArgument(ResolvedType type, Class<?> supertype, int index) {
    return resolve(supertype.getTypeParameters()[index], findBindings(type, supertype));
  }

  /** Resolves {@code subclass} with the type arguments that can be inferred from {@code type}. */
  public ResolvedType resolveSubclass(ResolvedType type, Class<?> subclass) {
    if (subclass == type.rawClass()) {
      return type;
    }
    if (subclass.isArray()) {
      return new ResolvedType(
          subclass, List.of(resolveSubclass(type.getComponentType(), subclass.componentType())));
    }
    Map<Type, ResolvedType> bindings = new HashMap<>();
    if (findDirectSupertype(subclass, type.rawClass()) instanceof ParameterizedType parent) {
      inferBindings(parent, resolveSubclass(type, erase(parent)), bindings);
    }
    return new ResolvedType(subclass, resolveAll(subclass.getTypeParameters(), bindings));
  }

  final ResolvedType resolve(Type type, Map<Type, ResolvedType> bindings) {
    return switch (type) {
      case Class<?> rawClass ->
          new ResolvedType(
              rawClass,
              rawClass.isArray() ? List.of(resolveType(rawClass.componentType())) : List.of());
      case ParameterizedType generic ->
          new ResolvedType(erase(generic), resolveAll(generic.getActualTypeArguments(), bindings));
      case GenericArrayType array -> {
        ResolvedType component = resolve(array.getGenericComponentType(), bindings);
        yield new ResolvedType(getArrayClass(array, component), List.of(component));
      }
      case WildcardType wildcard -> resolve(wildcard.getUpperBounds()[0], bindings);
      case TypeVariable<?> variable -> resolveVariable(variable, bindings);
      default ->
          throw new IllegalArgumentException(
              "Unsupported Type implementation %s; pass a Class or a type from java.lang.reflect"
                  .formatted(type.getClass().getName()));
    };
  }

  private List<ResolvedType> resolveAll(Type[] types, Map<Type, ResolvedType> bindings) {
    return Stream.of(types).map(type -> resolve(type, bindings)).toList();
  }

  /** Returns the bindings of the type parameters of {@code supertype}; empty if it is unrelated. */
  private Map<Type, ResolvedType> findBindings(ResolvedType type, Class<?> supertype) {
    Map<Type, ResolvedType> bindings = new HashMap<>();
    Type[] variables = type.rawClass().getTypeParameters();
    for (int i = 0; i < Math.min(variables.length, type.arguments().size()); i++) {
      bindings.put(variables[i], type.arguments().get(i));
    }
    if (type.rawClass() == supertype) {
      return bindings;
    }
    Type parent = findDirectSupertype(type.rawClass(), supertype);
    return parent == null ? Map.of() : findBindings(resolve(parent, bindings), supertype);
  }

  private static void inferBindings(
      Type pattern, ResolvedType actual, Map<Type, ResolvedType> bindings) {
    if (pattern instanceof TypeVariable) {
      bindings.put(pattern, actual);
    } else if (pattern instanceof ParameterizedType generic
        && generic.getRawType() == actual.rawClass()) {
      for (int i = 0; i < actual.arguments().size(); i++) {
        inferBindings(generic.getActualTypeArguments()[i], actual.arguments().get(i), bindings);
      }
    }
  }

  /** Returns the first direct supertype of {@code type} that is assignable to {@code ancestor}. */
  private static @Nullable Type findDirectSupertype(Class<?> type, Class<?> ancestor) {
    return Stream.concat(
            Stream.ofNullable(type.getGenericSuperclass()), Stream.of(type.getGenericInterfaces()))
        .filter(parent -> ancestor.isAssignableFrom(erase(parent)))
        .findFirst()
        .orElse(null);
  }

  private static Class<?> erase(Type type) {
    return switch (type) {
      case ParameterizedType generic -> erase(generic.getRawType());
      case GenericArrayType array -> erase(array.getGenericComponentType()).arrayType();
      case TypeVariable<?> variable -> erase(variable.getBounds()[0]);
      case WildcardType wildcard -> erase(wildcard.getUpperBounds()[0]);
      default -> (Class<?>) type;
    };
  }
}
