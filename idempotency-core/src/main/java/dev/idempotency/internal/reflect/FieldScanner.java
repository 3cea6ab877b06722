package dev.idempotency.internal.reflect;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Lists the instance fields of a class, and assigns the names under which they are stored. */
public final class FieldScanner {

  /** The name prefix of the members that Hibernate's bytecode enhancement adds. */
  public static final String HIBERNATE_MEMBER_PREFIX = "$$_hibernate_";

  private FieldScanner() {}

  /**
   * Returns the fields of {@code type} and its superclasses by stored name, subclass first. A name
   * is prefixed with {@code super.} once for each included field that shadows it.
   *
   * @param isBoundary matches the first class in the hierarchy that is not scanned
   * @param isIncluded matches the fields to return
   */
  public static SequencedMap<String, Field> scanHierarchy(
      Class<?> type, Predicate<Class<?>> isBoundary, Predicate<Field> isIncluded) {
    SequencedMap<String, Field> fields = new LinkedHashMap<>();
    for (Class<?> owner = type;
        owner != null && !isBoundary.test(owner);
        owner = owner.getSuperclass()) {
      for (Field field : getInstanceFields(owner)) {
        if (isIncluded.test(field)) {
          String name = field.getName();
          while (fields.putIfAbsent(name, field) != null) {
            name = "super." + name;
          }
        }
      }
    }
    return fields;
  }

  /** Returns the instance fields that {@code owner} declares, except those added by Hibernate. */
  public static List<Field> getInstanceFields(Class<?> owner) {
    return Stream.of(owner.getDeclaredFields())
        .filter(field -> !Modifier.isStatic(field.getModifiers()))
        .filter(field -> !field.getName().startsWith(HIBERNATE_MEMBER_PREFIX))
        .toList();
  }
}
