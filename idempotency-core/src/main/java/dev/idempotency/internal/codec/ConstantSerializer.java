package dev.idempotency.internal.codec;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.TreeMap;

/**
 * Preserves the identity of static final instances of a class. Both the name and the state of the
 * constant are stored, so the original state is replayed if the constant changes later.
 */
final class ConstantSerializer implements ValueSerializer {

  private static final ClassValue<Map<String, Object>> CONSTANTS =
      new ClassValue<>() {
        @Override
        protected Map<String, Object> computeValue(Class<?> type) {
          return findConstants(type);
        }
      };

  private final ValueSerializer fieldSerializer;
  private final IdentityHashMap<Object, String> names = new IdentityHashMap<>();

  private ConstantSerializer(ValueSerializer fieldSerializer, Map<String, Object> constants) {
    this.fieldSerializer = fieldSerializer;
    constants.forEach((name, constant) -> names.putIfAbsent(constant, name));
  }

  static ValueSerializer decorateIfHasConstants(ValueSerializer fieldSerializer, Class<?> type) {
    Map<String, Object> constants = CONSTANTS.get(type);
    return constants.isEmpty()
        ? fieldSerializer
        : new ConstantSerializer(fieldSerializer, constants);
  }

  @Override
  public void write(Object value, Encoder out) {
    String name = names.get(value);
    if (name != null && !out.hasWritten(value)) {
      out.writeUnsigned(TypeTag.CONSTANT);
      out.writeString(name);
    }
    fieldSerializer.write(value, out);
  }

  static Object read(TypeBinding binding, Decoder in) {
    String name = in.readString();
    int objectIndex = in.getNextObjectIndex();
    Object copy = in.readConstantState(binding);
    Object constant = CONSTANTS.get(copy.getClass()).get(name);
    if (constant == null || !hasSameState(constant, copy, binding)) {
      return copy;
    }
    if (!copy.getClass().isRecord()) {
      in.replaceObject(objectIndex, constant);
    }
    return constant;
  }

  private static boolean hasSameState(Object constant, Object copy, TypeBinding binding) {
    ValueSerializer fieldSerializer = binding.getDescriptorSerializer(copy.getClass());
    byte[] state =
        binding.getBindingCache().createSnapshot(out -> fieldSerializer.write(constant, out));
    return state != null
        && Arrays.equals(
            state,
            binding.getBindingCache().createSnapshot(out -> fieldSerializer.write(copy, out)));
  }

  private static Map<String, Object> findConstants(Class<?> type) {
    Map<String, Object> constants = new TreeMap<>();
    for (Field field : type.getDeclaredFields()) {
      int modifiers = field.getModifiers();
      if (Modifier.isStatic(modifiers)
          && Modifier.isFinal(modifiers)
          && field.getType().isAssignableFrom(type)
          && field.trySetAccessible()) {
        try {
          Object value = field.get(null);
          if (value != null && value.getClass() == type) {
            constants.put(field.getName(), value);
          }
        } catch (IllegalAccessException e) {
          throw SerializationException.wrap(e);
        }
      }
    }
    return constants;
  }
}
