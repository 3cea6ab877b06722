package dev.idempotency.internal.codec;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** A descriptor in one outcome. Its class is resolved when a value is read, but not if skipped. */
final class StoredDescriptor {

  private final String className;
  private final List<String> fieldNames;
  private @Nullable TypeBinding binding;
  private ValueSerializer.@Nullable Reader reader;
  private @Nullable InstanceLayout layout;

  StoredDescriptor(String className, List<String> fieldNames) {
    this.className = className;
    this.fieldNames = fieldNames;
  }

  /** Creates the descriptor of bytes that are equal to those of {@code serializer}. */
  StoredDescriptor(DescriptorSerializer serializer, TypeBinding binding) {
    this(serializer.getClassName(), serializer.getFieldNames());
    this.binding = binding;
    this.reader = serializer;
    this.layout = serializer.getLayout();
  }

  /** Returns the class name, which is empty for the class that the writer declared. */
  String getClassName() {
    return className;
  }

  List<String> getFieldNames() {
    return fieldNames;
  }

  /** Returns null until the class is resolved or a layout is required. */
  @Nullable InstanceLayout getLayout() {
    return layout;
  }

  /** Makes {@link #getReader} reject a class with another layout than {@code required}. */
  void requireLayout(InstanceLayout required) {
    if (layout != required) {
      layout = required;
      reader = null;
    }
  }

  ValueSerializer.Reader getReader(TypeBinding declared) {
    if (reader == null || binding != declared) {
      DescriptorSerializer serializer = declared.resolveStoredClass(className);
      if (layout != null && layout != serializer.getLayout()) {
        throw new SerializationException(
            "the stored fields %s belong to another kind of class (record, exception or other) than %s"
                .formatted(fieldNames, declared));
      }
      layout = serializer.getLayout();
      reader = serializer.getReader(fieldNames);
      binding = declared;
    }
    return reader;
  }
}
