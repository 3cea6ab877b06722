package dev.idempotency.internal.hash;

import java.util.Arrays;
import java.util.Collection;
import java.util.Map;
import java.util.function.Function;

/** Hashers for sequences, arrays, sets and maps. Error paths omit map keys, which are user data. */
final class CollectionHashers {

  private CollectionHashers() {}

  static ContainerHasher createSequenceHasher(ValueHasher elementHasher) {
    return (value, context) -> writeSequence(value, (Iterable<?>) value, elementHasher, context);
  }

  static ContainerHasher createSetHasher(ValueHasher elementHasher) {
    ValueHasher hasherWithPath = withPathSegment("[element]", elementHasher);
    return (value, context) -> {
      context.enterContainer(value, HashTag.SET);
      context.writeSorted(value, (Collection<?>) value, hasherWithPath);
      context.exitContainer();
    };
  }

  static ContainerHasher createMapHasher(
      Function<Object, Collection<? extends Map.Entry<?, ?>>> entries,
      ValueHasher keyHasher,
      ValueHasher valueHasher) {
    ValueHasher entry = createEntryHasher(keyHasher, valueHasher);
    return (value, context) -> {
      context.enterContainer(value, HashTag.MAP);
      context.writeSorted(value, entries.apply(value), entry);
      context.exitContainer();
    };
  }

  static ValueHasher createEntryHasher(ValueHasher keyHasher, ValueHasher valueHasher) {
    return (value, context) -> {
      Map.Entry<?, ?> entry = (Map.Entry<?, ?>) value;
      String pathSegment = "[key]";
      try {
        keyHasher.write(entry.getKey(), context);
        pathSegment = "[value]";
        valueHasher.write(entry.getValue(), context);
      } catch (RuntimeException e) {
        throw HashingException.wrap(e).prependPath(pathSegment);
      }
    };
  }

  static ContainerHasher createArrayHasher(Class<?> type, PolymorphicHasher elementHasher) {
    if (!type.componentType().isPrimitive()) {
      return (value, context) ->
          writeSequence(value, Arrays.asList((Object[]) value), elementHasher, context);
    }
    return (value, context) -> {
      context.enterContainer(value, HashTag.SEQUENCE);
      writePrimitives(value, context.getWriter());
      context.exitContainer();
    };
  }

  private static void writeSequence(
      Object owner, Iterable<?> items, ValueHasher elementHasher, HashContext context) {
    context.enterContainer(owner, HashTag.SEQUENCE);
    int index = 0;
    for (Object item : items) {
      try {
        elementHasher.write(item, context);
      } catch (RuntimeException e) {
        throw HashingException.wrap(e).prependPath("[" + index + "]");
      }
      index++;
    }
    context.exitContainer();
  }

  private static void writePrimitives(Object array, DigestWriter out) {
    switch (array) {
      case int[] values -> {
        for (int value : values) {
          out.writeTag(HashTag.INT).writeSigned(value);
        }
      }
      case long[] values -> {
        for (long value : values) {
          out.writeTag(HashTag.LONG).writeSigned(value);
        }
      }
      case double[] values -> {
        for (double value : values) {
          ScalarHashers.writeDouble(value, out);
        }
      }
      case float[] values -> {
        for (float value : values) {
          ScalarHashers.writeFloat(value, out);
        }
      }
      case short[] values -> {
        for (short value : values) {
          out.writeTag(HashTag.SHORT).writeSigned(value);
        }
      }
      case char[] values -> {
        for (char value : values) {
          out.writeTag(HashTag.CHAR).writeSigned(value);
        }
      }
      default -> {
        for (boolean value : (boolean[]) array) {
          ScalarHashers.writeBoolean(value, out);
        }
      }
    }
  }

  private static ValueHasher withPathSegment(String pathSegment, ValueHasher hasher) {
    return (value, context) -> {
      try {
        hasher.write(value, context);
      } catch (RuntimeException e) {
        throw HashingException.wrap(e).prependPath(pathSegment);
      }
    };
  }
}
