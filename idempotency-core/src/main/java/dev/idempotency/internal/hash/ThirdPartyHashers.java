package dev.idempotency.internal.hash;

import static java.util.Objects.requireNonNullElse;

import dev.idempotency.internal.reflect.ClassHierarchy;
import dev.idempotency.internal.reflect.ResolvedType;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Hashers for library types whose fields do not represent their value. The libraries are optional,
 * so types are matched by name.
 */
final class ThirdPartyHashers {

  private ThirdPartyHashers() {}

  static Optional<ValueHasher> findHasher(
      ResolvedType declaredType, Class<?> type, ValueHasherRegistry registry) {
    return ClassHierarchy.streamSupertypes(type)
        .map(supertype -> findForSupertype(supertype, declaredType, type, registry))
        .filter(Objects::nonNull)
        .findFirst();
  }

  private static @Nullable ValueHasher findForSupertype(
      Class<?> supertype, ResolvedType declaredType, Class<?> type, ValueHasherRegistry registry) {
    return switch (supertype.getName()) {
      case "tools.jackson.databind.JsonNode" ->
          createJsonHasher(Jackson3NodeHasher.createHasher(registry));
      case "com.fasterxml.jackson.databind.JsonNode" ->
          createJsonHasher(Jackson2NodeHasher.createHasher(registry));
      case "org.hibernate.proxy.HibernateProxy" ->
          createProxyHasher(supertype, registry.getHasher(declaredType));
      case "kotlin.Lazy" ->
          createGetterHasher(
              findMethod(supertype, "getValue"), registry.getHasher(ResolvedType.OBJECT));
      case "com.google.protobuf.MessageLite" ->
          ValueHasherRegistry.addClassNameIfUndeclared(
              createProtobufHasher(supertype, type), declaredType, type);
      case "com.google.protobuf.MessageLite$Builder" ->
          createGetterHasher(
                  findMethod(supertype, "buildPartial"), registry.getHasher(ResolvedType.OBJECT))
              .withClassName(supertype);
      case "com.google.protobuf.ByteString" ->
          createGetterHasher(
                  findMethod(supertype, "toByteArray"), registry.getHasher(ResolvedType.OBJECT))
              .withClassName(supertype);
      default -> null;
    };
  }

  private static ValueHasher createJsonHasher(ValueHasher nodeHasher) {
    return (value, context) -> {
      context.getWriter().writeTag(HashTag.JSON);
      nodeHasher.write(value, context);
    };
  }

  /** Hashes the target entity, loading it if necessary, because a proxy's own fields are unset. */
  private static ValueHasher createProxyHasher(Class<?> proxyInterface, PolymorphicHasher hasher) {
    Method initializer = findMethod(proxyInterface, "getHibernateLazyInitializer");
    return createGetterHasher(
        initializer,
        createGetterHasher(findMethod(initializer.getReturnType(), "getImplementation"), hasher));
  }

  /**
   * Hashes the deterministic wire format. A message's fields are unstable: they cache sizes and
   * hold text as either strings or bytes.
   */
  private static ValueHasher createProtobufHasher(Class<?> messageClass, Class<?> type) {
    if (type.getName().equals("com.google.protobuf.DynamicMessage")) {
      return HashingException.createRejectingHasher(
          type, "has no fixed schema", "Pass a generated message");
    }
    Class<?> streamClass = loadClass("com.google.protobuf.CodedOutputStream", messageClass);
    Method getSerializedSize = findMethod(messageClass, "getSerializedSize");
    Method newInstance = findMethod(streamClass, "newInstance", byte[].class);
    Method useDeterministicSerialization = findMethod(streamClass, "useDeterministicSerialization");
    Method writeTo = findMethod(messageClass, "writeTo", streamClass);
    return (value, context) -> {
      int length = (Integer) invokeMethod(getSerializedSize, value);
      if (length < 0 || length > HashLimits.MAX_BYTES) {
        throw HashLimits.createSizeException();
      }
      byte[] bytes = new byte[length];
      Object output = invokeMethod(newInstance, null, (Object) bytes);
      invokeMethod(useDeterministicSerialization, output);
      invokeMethod(writeTo, value, output);
      context.getWriter().writeTag(HashTag.PROTOBUF).writeBytes(bytes);
    };
  }

  private static ValueHasher createGetterHasher(Method getter, ValueHasher hasher) {
    return (value, context) -> hasher.write(invokeMethod(getter, value), context);
  }

  private static Class<?> loadClass(String name, Class<?> libraryClass) {
    try {
      return Class.forName(name, false, libraryClass.getClassLoader());
    } catch (ClassNotFoundException e) {
      throw HashingException.wrap(e);
    }
  }

  private static Method findMethod(Class<?> owner, String name, Class<?>... parameters) {
    try {
      return owner.getMethod(name, parameters);
    } catch (NoSuchMethodException e) {
      throw HashingException.wrap(e);
    }
  }

  private static Object invokeMethod(Method method, @Nullable Object target, Object... arguments) {
    try {
      return method.invoke(target, arguments);
    } catch (InvocationTargetException e) {
      throw HashingException.wrap(requireNonNullElse(e.getCause(), e));
    } catch (IllegalAccessException e) {
      throw HashingException.wrap(e);
    }
  }
}
