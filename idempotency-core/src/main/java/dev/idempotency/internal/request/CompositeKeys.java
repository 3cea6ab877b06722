package dev.idempotency.internal.request;

import java.lang.reflect.RecordComponent;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Converts a list or a record of key parts to a JSON-like array of strings, such as {@code
 * ["alice","42"]}. The text is part of record ids, so it must not change.
 */
public final class CompositeKeys {

  private static final int MAX_VALUE_COUNT = KeyConverter.MAX_LENGTH;

  private final StringBuilder text = new StringBuilder();
  private final int maxChars;

  private CompositeKeys(int maxLength) {
    this.maxChars = 2 * maxLength; // A code point has up to two chars.
  }

  static boolean isComposite(@Nullable Object value) {
    return value instanceof List || value instanceof Record;
  }

  /** Returns whether one of the direct parts of {@code composite} is null. */
  static boolean hasNullPart(Object composite) {
    return getParts(composite).stream().anyMatch(part -> unwrapOptional(part) == null);
  }

  /** Returns the classes of the records in {@code key}, which its text omits. */
  public static Set<Class<?>> findRecordClasses(@Nullable Object key) {
    if (key == null || !isComposite(unwrapOptional(key))) {
      return Set.of();
    }
    Set<Class<?>> classes = new HashSet<>();
    Deque<Object> pending = new ArrayDeque<>(List.of(key));
    // A key with more values exceeds the length limit, and may be cyclic.
    for (int count = 0; count < MAX_VALUE_COUNT && !pending.isEmpty(); count++) {
      Object value = unwrapOptional(pending.remove());
      if (value instanceof Record) {
        classes.add(value.getClass());
      }
      if (value != null && isComposite(value)) {
        getParts(value).stream()
            .limit(MAX_VALUE_COUNT)
            .filter(Objects::nonNull)
            .forEach(pending::add);
      }
    }
    return Set.copyOf(classes);
  }

  /**
   * Returns the text of {@code composite}. If that is longer than {@code maxLength} code points,
   * may return only a prefix that is also longer.
   *
   * @throws IllegalArgumentException if a part is not valid
   */
  static String toText(Object composite, int maxLength) {
    CompositeKeys writer = new CompositeKeys(maxLength);
    writer.appendComposite(composite);
    return writer.text.toString();
  }

  private void appendComposite(Object composite) {
    List<?> parts = getParts(composite);
    if (parts.isEmpty()) {
      throw new IllegalArgumentException("has no parts");
    }
    text.append('[');
    int index = 0;
    for (Object part : parts) {
      if (text.length() > maxChars) {
        return;
      }
      text.append(index == 0 ? "" : ",");
      appendPart(unwrapOptional(part), index++);
    }
    text.append(']');
  }

  private void appendPart(@Nullable Object part, int index) {
    if (part == null) {
      throw new IllegalArgumentException("has a null part at index " + index);
    }
    if (isComposite(part)) {
      appendComposite(part);
      return;
    }
    String partText = KeyConverter.toStableText(part);
    if (partText == null) {
      throw new IllegalArgumentException(KeyConverter.describeUnsupportedType(part.getClass()));
    }
    if (partText.isBlank()) {
      throw new IllegalArgumentException("has a blank part at index " + index);
    }
    text.append('"').append(partText.replace("\\", "\\\\").replace("\"", "\\\"")).append('"');
  }

  private static @Nullable Object unwrapOptional(@Nullable Object part) {
    return part instanceof Optional<?> optional ? optional.orElse(null) : part;
  }

  private static List<?> getParts(Object composite) {
    if (composite instanceof List<?> list) {
      return list;
    }
    List<@Nullable Object> parts = new ArrayList<>();
    for (RecordComponent component : composite.getClass().getRecordComponents()) {
      try {
        var _ = component.getAccessor().trySetAccessible();
        parts.add(component.getAccessor().invoke(composite));
      } catch (ReflectiveOperationException e) {
        throw new IllegalStateException(
            "Could not read the key part %s of %s. Open its package, or list the parts."
                .formatted(component.getName(), composite.getClass().getName()),
            e);
      }
    }
    return parts;
  }
}
