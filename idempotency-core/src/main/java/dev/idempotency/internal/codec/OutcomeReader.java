package dev.idempotency.internal.codec;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Reads the root value of an outcome.
 *
 * <p>In version 1, a skipped field may hold an instance of an unknown class, whose {@link
 * InstanceLayout} determines the indexes of all later objects. If a back reference uses such an
 * index, the outcome is read with each combination of layouts, and all that succeed must produce
 * the same value.
 */
final class OutcomeReader {

  private static final int MAX_ATTEMPTS = 128;

  private record Attempt(Decoder in, @Nullable Object value, @Nullable RuntimeException failure) {}

  private OutcomeReader() {}

  /** Reads the value that occupies {@code bytes} from {@code offset} to the end. */
  static @Nullable Object readRoot(
      byte[] bytes, int offset, OutcomeHeader header, TypeBinding binding) {
    Attempt first = attemptRead(bytes, offset, header, binding, List.of());
    if (first.failure() == null && !first.in().hasUsedAssumedIndex()) {
      return first.value();
    }
    if (first.in().getAssumedLayouts().isEmpty()) {
      throw requireNonNull(first.failure());
    }
    Deque<List<InstanceLayout>> pending = new ArrayDeque<>();
    Attempt success = null;
    Attempt attempt = first;
    int fixedCount = 0;
    for (int attemptCount = 1; ; attemptCount++) {
      if (attempt.failure() == null) {
        if (success != null && !hasSameState(success, attempt, binding)) {
          throw createAmbiguityException();
        }
        success = attempt;
      }
      List<InstanceLayout> layouts = attempt.in().getAssumedLayouts();
      if (attempt.in().hasUnknownReferenceTarget()
          || attemptCount + pending.size() + 2L * (layouts.size() - fixedCount) > MAX_ATTEMPTS) {
        throw createAmbiguityException();
      }
      addAlternatives(layouts, fixedCount, pending);
      if (pending.isEmpty()) {
        break;
      }
      fixedCount = pending.getFirst().size();
      attempt = attemptRead(bytes, offset, header, binding, pending.removeFirst());
    }
    if (success == null) {
      throw requireNonNull(first.failure());
    }
    return success.value();
  }

  private static Attempt attemptRead(
      byte[] bytes,
      int offset,
      OutcomeHeader header,
      TypeBinding binding,
      List<InstanceLayout> layouts) {
    Decoder in = new Decoder(bytes, header.layouts(), layouts);
    in.setPosition(offset);
    try {
      Object value = in.readValue(binding);
      in.expectEnd();
      return new Attempt(in, value, null);
    } catch (RuntimeException e) {
      return new Attempt(in, null, e);
    }
  }

  /** Adds each list that first differs from {@code layouts} at or after {@code fixedCount}. */
  private static void addAlternatives(
      List<InstanceLayout> layouts, int fixedCount, Deque<List<InstanceLayout>> pending) {
    for (int i = fixedCount; i < layouts.size(); i++) {
      for (InstanceLayout layout : List.of(InstanceLayout.UNINDEXED, InstanceLayout.EXCEPTION)) {
        List<InstanceLayout> alternative = new ArrayList<>(layouts.subList(0, i));
        alternative.add(layout);
        pending.add(alternative);
      }
    }
  }

  private static boolean hasSameState(Attempt first, Attempt second, TypeBinding binding) {
    TypeBindingCache cache = binding.getBindingCache();
    byte[] snapshot = cache.createSnapshot(first.value(), binding);
    return snapshot != null
        && Arrays.equals(snapshot, cache.createSnapshot(second.value(), binding));
  }

  private static SerializationException createAmbiguityException() {
    return new SerializationException(
        "a stored field that the class lacks makes a shared reference ambiguous");
  }
}
