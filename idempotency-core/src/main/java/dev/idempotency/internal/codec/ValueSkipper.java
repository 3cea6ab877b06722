package dev.idempotency.internal.codec;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Skips the values of stored fields that the current classes lack, without loading any class. It
 * records where each skipped object is, because a remaining field may refer to it.
 */
final class ValueSkipper {

  /** An object that occupies the input from {@code start} to {@code end}. */
  record SkippedObject(StoredDescriptor descriptor, Decoder.Cursor start, Decoder.Cursor end) {}

  private final Decoder in;
  private final List<InstanceLayout> initialLayouts;
  private final List<InstanceLayout> assumedLayouts = new ArrayList<>();
  private final Map<Integer, SkippedObject> objectsByPosition = new HashMap<>();
  private int firstAssumedIndex = Integer.MAX_VALUE;

  /**
   * Creates a skipper that assumes {@code initialLayouts} for the first descriptors of unknown
   * classes, and {@link InstanceLayout#OBJECT} for the rest.
   */
  ValueSkipper(Decoder in, List<InstanceLayout> initialLayouts) {
    this.in = in;
    this.initialLayouts = initialLayouts;
  }

  List<InstanceLayout> getAssumedLayouts() {
    return assumedLayouts;
  }

  /** Returns true if the object with {@code objectIndex} depends on an assumed layout. */
  boolean isAssumedIndex(int objectIndex) {
    return objectIndex >= firstAssumedIndex;
  }

  @Nullable SkippedObject findObjectAt(int position) {
    return objectsByPosition.get(position);
  }

  void skipValues(long count) {
    for (long i = 0; i < count; i++) {
      in.incrementDepth();
      skipValue();
      in.decrementDepth();
    }
  }

  private void skipValue() {
    Decoder.Cursor start = in.getCursor();
    SkippedObject skipped = findObjectAt(start.position());
    if (skipped != null) {
      in.setCursor(skipped.end());
      return;
    }
    int tag = Math.toIntExact(in.readUnsigned());
    if (TypeTag.isDescriptor(tag)) {
      skipInstance(in.readDescriptor(tag, null), start);
    } else if (tag >= TypeTag.FIRST_SCALAR) {
      ScalarSerializers.read(tag, in);
    } else {
      skipValues(readHeader(tag));
    }
  }

  /** Reads the bytes between {@code tag} and its nested values, and returns their count. */
  private long readHeader(int tag) {
    return switch (tag) {
      case TypeTag.NULL -> 0;
      case TypeTag.OPTIONAL -> 1;
      case TypeTag.ENTRY -> 2;
      case TypeTag.REFERENCE -> {
        in.readObjectIndex();
        yield 0;
      }
      case TypeTag.CONSTANT -> {
        in.readString();
        yield 1;
      }
      case TypeTag.JSON -> {
        in.readString();
        in.readBytes();
        yield 0;
      }
      case TypeTag.CASE_INSENSITIVE_MAP -> {
        ScalarEncodings.readLocale(in);
        yield 2L * in.readSize();
      }
      default -> CollectionType.forTag(tag).readValueCount(in);
    };
  }

  private void skipInstance(StoredDescriptor descriptor, Decoder.Cursor start) {
    List<String> fieldNames = descriptor.getFieldNames();
    if (fieldNames.equals(EnumSerializer.FIELD_NAMES)) {
      in.readString();
      return;
    }
    if (fieldNames.equals(ArraySerializer.FIELD_NAMES)) {
      skipValues(in.readSize());
      return;
    }
    InstanceLayout layout = getOrAssumeLayout(descriptor);
    if (layout == InstanceLayout.UNINDEXED) {
      skipValues(fieldNames.size());
      return;
    }
    if (layout == InstanceLayout.EXCEPTION && in.readBoolean()) {
      in.readString();
    }
    int objectIndex = in.reserveObjectIndex();
    skipValues(fieldNames.size());
    SkippedObject skipped = new SkippedObject(descriptor, start, in.getCursor());
    in.replaceObject(objectIndex, skipped);
    objectsByPosition.put(start.position(), skipped);
  }

  private InstanceLayout getOrAssumeLayout(StoredDescriptor descriptor) {
    InstanceLayout layout = descriptor.getLayout();
    if (layout == null) {
      int count = assumedLayouts.size();
      layout = count < initialLayouts.size() ? initialLayouts.get(count) : InstanceLayout.OBJECT;
      assumedLayouts.add(layout);
      descriptor.requireLayout(layout);
      firstAssumedIndex = Math.min(firstAssumedIndex, in.getNextObjectIndex());
    }
    return layout;
  }
}
