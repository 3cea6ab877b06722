package dev.idempotency.internal.reflect;

import java.util.stream.Stream;

/** Traverses supertypes, so that classes of optional libraries can be recognized by name. */
public final class ClassHierarchy {

  private ClassHierarchy() {}

  /** Returns {@code type} and its supertypes, depth first. An interface may occur repeatedly. */
  public static Stream<Class<?>> streamSupertypes(Class<?> type) {
    Stream<Class<?>> parents =
        Stream.concat(Stream.ofNullable(type.getSuperclass()), Stream.of(type.getInterfaces()));
    return Stream.concat(Stream.of(type), parents.flatMap(ClassHierarchy::streamSupertypes));
  }

  /** Returns true if {@code type} or one of its supertypes is named {@code className}. */
  public static boolean hasSupertype(Class<?> type, String className) {
    return streamSupertypes(type).anyMatch(supertype -> supertype.getName().equals(className));
  }
}
