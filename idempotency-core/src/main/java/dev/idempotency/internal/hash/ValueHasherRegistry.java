package dev.idempotency.internal.hash;

import dev.idempotency.internal.reflect.ResolvedType;
import dev.idempotency.internal.reflect.TypeResolver;
import java.lang.reflect.Type;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.PriorityBlockingQueue;
import java.util.stream.Stream;

/** Selects and caches the hasher for each pair of declared type and runtime class. */
final class ValueHasherRegistry {

  private final Map<Type, PolymorphicHasher> hashersByParameterType = new ConcurrentHashMap<>();
  private final Map<ResolvedType, PolymorphicHasher> hashersByResolvedType =
      new ConcurrentHashMap<>();

  PolymorphicHasher getParameterHasher(Type type) {
    PolymorphicHasher hasher = hashersByParameterType.get(type);
    return hasher != null
        ? hasher
        : hashersByParameterType.computeIfAbsent(
            type, key -> getHasher(TypeResolver.HASH.resolveType(key)));
  }

  PolymorphicHasher getHasher(ResolvedType declaredType) {
    return hashersByResolvedType.computeIfAbsent(
        declaredType, key -> new PolymorphicHasher(type -> createHasher(key, type)));
  }

  private ValueHasher createHasher(ResolvedType declaredType, Class<?> type) {
    return ScalarHashers.findHasher(type)
        .or(() -> findEnumHasher(declaredType, type))
        .or(() -> ThirdPartyHashers.findHasher(declaredType, type, this))
        .or(() -> UnhashableTypes.findRejectingHasher(type))
        .or(() -> findCollectionHasher(declaredType, type))
        .or(() -> JdkValueHashers.findHasher(declaredType, type, this))
        .orElseGet(() -> createObjectHasher(declaredType, type));
  }

  /** Prefixes the class name if {@code type} differs from the declared class. */
  static ValueHasher addClassNameIfUndeclared(
      ValueHasher hasher, ResolvedType declaredType, Class<?> type) {
    return type == declaredType.rawClass() ? hasher : hasher.withClassName(type);
  }

  private static Optional<ValueHasher> findEnumHasher(ResolvedType declaredType, Class<?> type) {
    if (!Enum.class.isAssignableFrom(type)) {
      return Optional.empty();
    }
    ValueHasher hasher =
        (value, context) ->
            context.getWriter().writeTag(HashTag.ENUM).writeText(((Enum<?>) value).name());
    // The runtime class of a constant with a body is a subclass of the enum.
    return Optional.of(
        addClassNameIfUndeclared(
            hasher, declaredType, type.isEnum() ? type : type.getSuperclass()));
  }

  private ValueHasher createObjectHasher(ResolvedType declaredType, Class<?> type) {
    ResolvedType runtimeType = resolveRuntimeType(declaredType, type);
    if (type.isArray()) {
      return addClassNameIfUndeclared(
          CollectionHashers.createArrayHasher(type, getHasher(runtimeType.getComponentType())),
          declaredType,
          type);
    }
    Class<?> base = HashedFields.findJdkSuperclass(type);
    Optional<ValueHasher> baseHasher =
        ScalarHashers.findHasher(base).or(() -> JdkValueHashers.findConversionHasher(base, this));
    if (baseHasher.isPresent()) {
      return addClassNameIfUndeclared(
          concatenateHashers(
              HashTag.VALUE_OBJECT,
              baseHasher.get(),
              new FieldHasher(runtimeType, HashedFields.getFields(type), this)),
          declaredType,
          type);
    }
    if (base == type || HashedFields.mayHaveFields(base)) {
      return HashingException.createRejectingHasher(
          type,
          (base == type ? "is" : "extends " + base.getName() + ",")
              + " a JDK class without a canonical form",
          "Pass its data in a supported type");
    }
    return addClassNameIfUndeclared(
        new FieldHasher(runtimeType, HashedFields.getFields(type), this), declaredType, type);
  }

  /**
   * Returns a hasher for the elements of a collection and any fields that the application's class
   * adds.
   */
  private Optional<ValueHasher> findCollectionHasher(ResolvedType declaredType, Class<?> type) {
    if (!Map.class.isAssignableFrom(type) && !Collection.class.isAssignableFrom(type)) {
      return Optional.empty();
    }
    ValueHasher elementsHasher = createElementsHasher(declaredType, type);
    if (HashedFields.isLibraryCollection(type)) {
      return Optional.of(elementsHasher);
    }
    var fields = HashedFields.getNonElementFields(type);
    if (fields.isEmpty()) {
      boolean omitsClassName = type.isAnonymousClass() || isJdkCollection(declaredType.rawClass());
      return Optional.of(
          omitsClassName
              ? elementsHasher
              : addClassNameIfUndeclared(elementsHasher, declaredType, type));
    }
    ValueHasher fieldHasher = new FieldHasher(resolveRuntimeType(declaredType, type), fields, this);
    return Optional.of(
        addClassNameIfUndeclared(
            HutoolJsonHasher.decorateIfHutoolJson(
                concatenateHashers(HashTag.COLLECTION_OBJECT, elementsHasher, fieldHasher), type),
            declaredType,
            type));
  }

  private static ValueHasher concatenateHashers(
      byte tag, ValueHasher inheritedStateHasher, ValueHasher fieldHasher) {
    return (value, context) -> {
      context.getWriter().writeTag(tag);
      inheritedStateHasher.write(value, context);
      fieldHasher.write(value, context);
    };
  }

  private ValueHasher createElementsHasher(ResolvedType declaredType, Class<?> type) {
    if (Map.class.isAssignableFrom(type)) {
      return CollectionHashers.createMapHasher(
          value -> ((Map<?, ?>) value).entrySet(),
          getHasher(TypeResolver.HASH.resolveArgument(declaredType, Map.class, 0)),
          getHasher(TypeResolver.HASH.resolveArgument(declaredType, Map.class, 1)));
    }
    PolymorphicHasher element =
        getHasher(TypeResolver.HASH.resolveArgument(declaredType, Iterable.class, 0));
    // The iteration order of a priority queue depends on its insertion order.
    boolean unordered =
        Stream.<Class<?>>of(Set.class, PriorityQueue.class, PriorityBlockingQueue.class)
            .anyMatch(unorderedType -> unorderedType.isAssignableFrom(type));
    return unordered && !List.class.isAssignableFrom(type)
        ? CollectionHashers.createSetHasher(element)
        : CollectionHashers.createSequenceHasher(element);
  }

  private static boolean isJdkCollection(Class<?> type) {
    return HashedFields.isJdk(type)
        && (Iterable.class.isAssignableFrom(type) || Map.class.isAssignableFrom(type));
  }

  private static ResolvedType resolveRuntimeType(ResolvedType declaredType, Class<?> type) {
    return type == declaredType.rawClass() ? declaredType : TypeResolver.HASH.resolveType(type);
  }
}
