package dev.idempotency.internal.reflect;

import java.util.List;

/**
 * A type without type variables or wildcards, as produced by a {@link TypeResolver}.
 *
 * @param rawClass the erasure of the type
 * @param arguments the type arguments, or the component type of an array; empty for a raw type
 */
public record ResolvedType(Class<?> rawClass, List<ResolvedType> arguments) {

  public static final ResolvedType OBJECT = new ResolvedType(Object.class, List.of());

  /** Returns the component type of an array type, and {@link #OBJECT} for any other type. */
  public ResolvedType getComponentType() {
    return rawClass.isArray() ? arguments.getFirst() : OBJECT;
  }

  /** Returns 1 for {@code String}, 2 for {@code List<String>}, and so on. */
  public int getNestingDepth() {
    return 1 + arguments.stream().mapToInt(ResolvedType::getNestingDepth).max().orElse(0);
  }
}
