package dev.idempotency.internal.hash;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The traversal state for one request: the ancestors of the current value, the limits and the
 * writer.
 */
final class HashContext {

  private final HashLimits limits = new HashLimits();
  private final int maxDepth;
  private final boolean omitsDefaults;
  private DigestWriter out = new DigestWriter(limits);
  private Object[] ancestors = new Object[8];
  private int depth;
  private @Nullable ObjectGraph graph;
  private HutoolJsonHasher.@Nullable Scope jsonScope;
  private boolean hasFoundCycle;

  HashContext(int maxDepth, boolean omitsDefaults) {
    this.maxDepth = maxDepth;
    this.omitsDefaults = omitsDefaults;
  }

  /** Whether a primitive field at its default value is omitted, like a null field. */
  boolean omitsDefaults() {
    return omitsDefaults;
  }

  /** Returns a new context with the same settings that hashes an {@link ObjectGraph}. */
  HashContext createGraphContext() {
    HashContext context = new HashContext(maxDepth, omitsDefaults);
    context.graph = new ObjectGraph(context.limits);
    return context;
  }

  /** Returns null if the request is hashed as a tree. */
  @Nullable ObjectGraph getGraph() {
    return graph;
  }

  /** Returns null outside a Hutool JSON value. */
  HutoolJsonHasher.@Nullable Scope getJsonScope() {
    return jsonScope;
  }

  void setJsonScope(HutoolJsonHasher.@Nullable Scope jsonScope) {
    this.jsonScope = jsonScope;
  }

  boolean hasFoundCycle() {
    return hasFoundCycle;
  }

  byte[] finishHash() {
    return graph == null ? out.finishDigest() : graph.computeHash(this, maxDepth);
  }

  DigestWriter getWriter() {
    return out;
  }

  /**
   * Writes {@code tag} and pushes {@code container}, after checking for a cycle and for the limits.
   */
  void enterContainer(Object container, byte tag) {
    if (isAncestor(container)) {
      hasFoundCycle = true;
      throw new HashingException(
          "reference cycle to an enclosing " + container.getClass().getName(), "Remove the cycle");
    }
    if (depth == maxDepth) {
      throw HashLimits.createDepthException(maxDepth);
    }
    limits.addContainer();
    if (depth == ancestors.length) {
      ancestors = Arrays.copyOf(ancestors, 2 * depth);
    }
    ancestors[depth++] = container;
    out.writeTag(tag);
  }

  void exitContainer() {
    depth--;
    out.writeTag(HashTag.END);
  }

  @SuppressWarnings("ReferenceEquality") // equals() may not terminate on a cycle.
  boolean isAncestor(Object container) {
    for (int i = 0; i < depth; i++) {
      if (ancestors[i] == container) {
        return true;
      }
    }
    return false;
  }

  /**
   * Writes the elements of {@code container} in the unsigned lexicographic order of their
   * encodings.
   */
  void writeSorted(Object container, Iterable<?> elements, ValueHasher hasher) {
    DigestWriter parentWriter = out;
    out = new DigestWriter(limits);
    if (graph != null) {
      graph.addUnorderedElements(elements, hasher, this);
      out = parentWriter;
      return;
    }
    List<byte[]> encodings =
        jsonScope == null
            ? encodeSorted(elements, hasher)
            : jsonScope.getEncodings(container, hasher, () -> encodeSorted(elements, hasher));
    out = parentWriter;
    encodings.forEach(out::writeRaw);
  }

  private List<byte[]> encodeSorted(Iterable<?> elements, ValueHasher hasher) {
    List<byte[]> encodings = new ArrayList<>();
    for (Object element : elements) {
      hasher.write(element, this);
      encodings.add(out.finishElement());
    }
    encodings.sort(Arrays::compareUnsigned);
    return encodings;
  }
}
