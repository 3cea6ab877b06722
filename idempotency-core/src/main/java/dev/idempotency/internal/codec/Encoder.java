package dev.idempotency.internal.codec;

import java.util.IdentityHashMap;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Serializes one outcome. */
final class Encoder extends BinaryWriter {

  static final int MAX_DEPTH = 500;

  private final @Nullable Throwable failure;
  private final IdentityHashMap<DescriptorSerializer, Integer> descriptorIndexes =
      new IdentityHashMap<>(4);
  private final IdentityHashMap<Object, Integer> objectIndexes = new IdentityHashMap<>(4);
  private boolean fieldsOnly;
  private boolean hasReference;
  private int depth;

  /** Creates an encoder; {@code failure} is the exception being stored, or null for a result. */
  Encoder(int limit, @Nullable Throwable failure) {
    super(limit);
    this.failure = failure;
  }

  void writeValue(@Nullable Object value, TypeBinding binding) {
    if (value == null) {
      writeUnsigned(TypeTag.NULL);
      return;
    }
    if (++depth > MAX_DEPTH) {
      throw new SerializationException(
          "nesting depth exceeds " + MAX_DEPTH + " levels", "Reduce the nesting of the value.");
    }
    ValueSerializer serializer = binding.getSerializer(value.getClass());
    if (!ScalarSerializers.writeIfCommon(value, this)) {
      serializer.write(value, this);
    }
    depth--;
  }

  /** Writes the tag of {@code serializer}, followed by its descriptor on first use. */
  void writeTag(DescriptorSerializer serializer) {
    Integer index = descriptorIndexes.putIfAbsent(serializer, descriptorIndexes.size());
    if (index != null) {
      writeUnsigned((long) TypeTag.FIRST_DESCRIPTOR_REFERENCE + index);
    } else {
      writeUnsigned(TypeTag.DESCRIPTOR);
      writeRaw(serializer.getDescriptor());
    }
  }

  /**
   * Writes a reference and returns true if {@code object} was already written. Otherwise registers
   * it, and the caller must write it.
   */
  boolean writeReference(Object object) {
    Integer index = objectIndexes.putIfAbsent(object, objectIndexes.size());
    if (index == null) {
      return false;
    }
    hasReference = true;
    writeUnsigned(TypeTag.REFERENCE);
    writeUnsigned(index);
    return true;
  }

  /** Returns true if a back reference was written. */
  boolean hasReference() {
    return hasReference;
  }

  /** Returns the layout of each descriptor, in the order in which they were written. */
  List<InstanceLayout> getLayouts() {
    InstanceLayout[] layouts = new InstanceLayout[descriptorIndexes.size()];
    descriptorIndexes.forEach((serializer, index) -> layouts[index] = serializer.getLayout());
    return List.of(layouts);
  }

  boolean hasWritten(Object object) {
    return objectIndexes.containsKey(object);
  }

  @SuppressWarnings("ReferenceEquality")
  boolean isOutcome(Throwable thrown) {
    return thrown == failure;
  }

  /** Returns true if the application's JSON mapper must not be used. */
  boolean isFieldsOnly() {
    return fieldsOnly;
  }

  void setFieldsOnly(boolean fieldsOnly) {
    this.fieldsOnly = fieldsOnly;
  }
}
