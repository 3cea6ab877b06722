package dev.idempotency.spring.internal.async;

import java.util.Arrays;
import java.util.Set;

/** Matches types by name, for libraries that may be absent from the class path. */
public final class TypeNames {

  private TypeNames() {}

  /**
   * Returns whether {@code names} contains the name of {@code type} or of one of its supertypes.
   */
  public static boolean isAny(Class<?> type, Set<String> names) {
    return names.contains(type.getName())
        || (type.getSuperclass() != null && isAny(type.getSuperclass(), names))
        || Arrays.stream(type.getInterfaces()).anyMatch(parent -> isAny(parent, names));
  }
}
