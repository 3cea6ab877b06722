package dev.idempotency.internal.codec;

import static java.util.Objects.requireNonNull;

import dev.idempotency.internal.codec.ValueSkipper.SkippedObject;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Deserializes one outcome.
 *
 * <p>In a cycle, a value can refer to a partially initialized object. Actions that inspect such a
 * value, such as adding it to a hash set, are deferred until that object is initialized.
 */
final class Decoder extends BinaryReader {

  private static final int NO_CYCLE = Integer.MAX_VALUE;

  /** A position in the input, with the numbers of objects and descriptors that precede it. */
  record Cursor(int position, int objectCount, int descriptorCount) {}

  private final List<InstanceLayout> storedLayouts;
  private final List<InstanceLayout> initialLayouts;
  private final List<StoredDescriptor> descriptors = new ArrayList<>();
  private final List<@Nullable Object> objects = new ArrayList<>();
  private final List<Runnable> deferredActions = new ArrayList<>();

  /** By object index: the depth of an object whose fields are being read, or else zero. */
  private int[] uninitializedDepths = new int[8];

  /** Null until a value is skipped. */
  private @Nullable ValueSkipper skipper;

  private int objectCount;
  private int descriptorCount;
  private int cycleStartDepth = NO_CYCLE;
  private int referenceCount;
  private int depth;
  private boolean hasUsedAssumedIndex;
  private boolean hasUnknownReferenceTarget;

  /**
   * Creates a decoder that passes {@code initialLayouts} to its {@link ValueSkipper}.
   *
   * @param storedLayouts the layouts in the outcome's header, if it has any
   */
  Decoder(byte[] bytes, List<InstanceLayout> storedLayouts, List<InstanceLayout> initialLayouts) {
    super(bytes);
    this.storedLayouts = storedLayouts;
    this.initialLayouts = initialLayouts;
  }

  @Nullable Object readValue(TypeBinding binding) {
    int start = getPosition();
    int tag = Math.toIntExact(readUnsigned());
    if (tag == TypeTag.NULL) {
      return binding.checkAssignable(null);
    }
    incrementDepth();
    Object value =
        tag >= TypeTag.FIRST_SCALAR && tag < TypeTag.FIRST_DESCRIPTOR_REFERENCE
            ? ScalarSerializers.read(tag, this)
            : readComposite(tag, start, binding);
    decrementDepth();
    return binding.checkAssignable(value);
  }

  /** Skips the value of a stored field that the class lacks. */
  void skipValue() {
    if (skipper == null) {
      skipper = new ValueSkipper(this, initialLayouts);
    }
    skipper.skipValues(1);
  }

  /** Reads the value that follows the name of a constant. */
  Object readConstantState(TypeBinding binding) {
    int start = getPosition();
    int tag = Math.toIntExact(readUnsigned());
    if (!TypeTag.isDescriptor(tag)) {
      throw createCorruptDataException();
    }
    return readComposite(tag, start, binding);
  }

  private Object readComposite(int tag, int start, TypeBinding binding) {
    if (TypeTag.isDescriptor(tag)) {
      SkippedObject skipped = skipper == null ? null : skipper.findObjectAt(start);
      if (skipped != null && !(objects.get(objectCount) instanceof SkippedObject)) {
        setCursor(skipped.end());
        return resolveReference(skipped.start().objectCount());
      }
      return readDescriptor(tag, binding).getReader(binding).read(this);
    }
    return switch (tag) {
      case TypeTag.REFERENCE -> readReference(binding);
      case TypeTag.CONSTANT -> ConstantSerializer.read(binding, this);
      case TypeTag.JSON -> JacksonSerializer.read(binding, this);
      case TypeTag.OPTIONAL -> OptionalSerializer.read(binding, this);
      case TypeTag.ENTRY -> MapEntrySerializer.read(binding, this);
      case TypeTag.CASE_INSENSITIVE_MAP -> CaseInsensitiveMapSerializer.read(binding, this);
      default -> CollectionType.forTag(tag).read(binding, this);
    };
  }

  /** Returns the descriptor for {@code tag}. {@code binding} is null for a skipped value. */
  StoredDescriptor readDescriptor(int tag, @Nullable TypeBinding binding) {
    if (tag != TypeTag.DESCRIPTOR) {
      return descriptors.get(checkIndex(tag - TypeTag.FIRST_DESCRIPTOR_REFERENCE, descriptorCount));
    }
    DescriptorSerializer cached = binding == null ? null : binding.getLastResolved();
    StoredDescriptor descriptor =
        cached != null && skipIfPresent(cached.getDescriptor())
            ? new StoredDescriptor(cached, requireNonNull(binding))
            : parseDescriptor();
    if (descriptorCount == descriptors.size()) {
      if (!storedLayouts.isEmpty()) {
        descriptor.requireLayout(storedLayouts.get(descriptorCount));
      }
      descriptors.add(descriptor);
    }
    return descriptors.get(descriptorCount++);
  }

  private StoredDescriptor parseDescriptor() {
    String className = readString();
    List<String> fieldNames = new ArrayList<>();
    for (int i = readSize(); i > 0; i--) {
      fieldNames.add(readString());
    }
    return new StoredDescriptor(className, fieldNames);
  }

  int readObjectIndex() {
    return checkIndex(Math.toIntExact(readUnsigned()), objectCount);
  }

  private Object readReference(TypeBinding binding) {
    int index = readObjectIndex();
    hasUsedAssumedIndex |= skipper != null && skipper.isAssumedIndex(index);
    return objects.get(index) instanceof SkippedObject skipped
        ? readSkippedObject(skipped, binding)
        : resolveReference(index);
  }

  private Object resolveReference(int index) {
    referenceCount++;
    if (uninitializedDepths[index] > 0) {
      cycleStartDepth = Math.min(cycleStartDepth, uninitializedDepths[index]);
    }
    return requireNonNull(objects.get(index));
  }

  /** Reads an object that was first stored in a skipped field, as the type that refers to it. */
  private Object readSkippedObject(SkippedObject skipped, TypeBinding binding) {
    List<String> storedNames = skipped.descriptor().getFieldNames();
    // An empty class name denotes the type of the skipped field, so only the fields identify it.
    if (skipped.descriptor().getClassName().isEmpty()) {
      List<String> declaredNames = binding.findDeclaredFieldNames();
      boolean hasAllDeclared = storedNames.containsAll(declaredNames);
      boolean hasOnlyDeclared = declaredNames.containsAll(storedNames);
      if (!hasAllDeclared || !hasOnlyDeclared) {
        hasUnknownReferenceTarget |= hasAllDeclared || hasOnlyDeclared;
        throw new SerializationException(
            "a shared object with the fields %s does not match the declared type %s"
                .formatted(storedNames, binding));
      }
    }
    Cursor cursor = getCursor();
    setCursor(skipped.start());
    Object object = requireNonNull(readValue(binding));
    setCursor(cursor);
    return object;
  }

  int reserveObjectIndex() {
    if (objectCount == objects.size()) {
      objects.add(null);
      if (objectCount == uninitializedDepths.length) {
        uninitializedDepths = Arrays.copyOf(uninitializedDepths, 2 * objectCount);
      }
    }
    return objectCount++;
  }

  /** Makes {@code object} a reference target before its fields are read, and returns its index. */
  int registerObject(Object object) {
    int index = reserveObjectIndex();
    objects.set(index, object);
    uninitializedDepths[index] = depth;
    return index;
  }

  void markInitialized(int index) {
    boolean endsCycle = uninitializedDepths[index] == cycleStartDepth;
    uninitializedDepths[index] = 0;
    if (endsCycle) {
      cycleStartDepth = NO_CYCLE;
      deferredActions.forEach(Runnable::run);
      deferredActions.clear();
    }
  }

  /** Returns the index that the next registered object will have. */
  int getNextObjectIndex() {
    return objectCount;
  }

  /** Resolves later references to {@code index} as {@code replacement}. */
  void replaceObject(int index, Object replacement) {
    objects.set(index, replacement);
  }

  /** Returns the number of references read so far, as the mark for {@link #runWhenInitialized}. */
  int getReferenceCount() {
    return referenceCount;
  }

  /** Runs {@code action} as soon as all values read since {@code mark} are initialized. */
  void runWhenInitialized(int mark, Runnable action) {
    if (cycleStartDepth == NO_CYCLE || mark == referenceCount) {
      action.run();
    } else {
      deferredActions.add(action);
    }
  }

  void incrementDepth() {
    if (++depth > Encoder.MAX_DEPTH) {
      throw createCorruptDataException();
    }
  }

  void decrementDepth() {
    depth--;
  }

  Cursor getCursor() {
    return new Cursor(getPosition(), objectCount, descriptorCount);
  }

  void setCursor(Cursor cursor) {
    setPosition(cursor.position());
    objectCount = cursor.objectCount();
    descriptorCount = cursor.descriptorCount();
  }

  List<InstanceLayout> getAssumedLayouts() {
    return skipper == null ? List.of() : skipper.getAssumedLayouts();
  }

  /** Returns true if the target of a back reference depended on an assumed layout. */
  boolean hasUsedAssumedIndex() {
    return hasUsedAssumedIndex;
  }

  /** Returns true if reading failed on a skipped object that may be of the declared type. */
  boolean hasUnknownReferenceTarget() {
    return hasUnknownReferenceTarget;
  }

  private static int checkIndex(int index, int count) {
    if (index < 0 || index >= count) {
      throw createCorruptDataException();
    }
    return index;
  }
}
