package dev.idempotency.internal.hash;

/**
 * Writes the canonical form of one type. The encoding is prefix-free: no value's bytes equal, or
 * are a prefix of, another value's.
 */
@FunctionalInterface
interface ValueHasher {

  void write(Object value, HashContext context);

  /** Returns a hasher that writes the name of {@code type} before the value. */
  default ValueHasher withClassName(Class<?> type) {
    byte[] name = DigestWriter.encodeText(type.getName());
    return (value, context) -> {
      context.getWriter().writeTag(HashTag.CLASS).writeRaw(name);
      write(value, context);
    };
  }
}
