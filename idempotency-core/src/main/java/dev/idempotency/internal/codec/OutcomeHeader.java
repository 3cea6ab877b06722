package dev.idempotency.internal.codec;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * The bytes that precede the value of an outcome.
 *
 * <p>A back reference counts only the instances that have an index, so its target depends on the
 * layouts of the writer's classes. An outcome with a back reference therefore has version 2, whose
 * header lists them.
 *
 * @param layouts the layout of each descriptor; empty in version 1
 */
record OutcomeHeader(List<InstanceLayout> layouts) {

  static final int VERSION_1 = 1;
  private static final int VERSION_2 = 2;
  private static final List<InstanceLayout> LAYOUTS_BY_CODE =
      List.of(InstanceLayout.OBJECT, InstanceLayout.EXCEPTION, InstanceLayout.UNINDEXED);

  /**
   * Returns the bytes of {@code out}, which start with version 1, with the header that they need.
   */
  static byte[] finishOutcome(Encoder out, int maxBytes) {
    byte[] bytes = out.toByteArray();
    if (!out.hasReference()) {
      return bytes;
    }
    List<InstanceLayout> layouts = out.getLayouts();
    BinaryWriter version2 = new BinaryWriter(maxBytes);
    version2.writeUnsigned(VERSION_2);
    version2.writeUnsigned(layouts.size());
    layouts.forEach(layout -> version2.writeUnsigned(LAYOUTS_BY_CODE.indexOf(layout)));
    version2.writeRaw(Arrays.copyOfRange(bytes, 1, bytes.length));
    return version2.toByteArray();
  }

  /** Reads the header, and leaves {@code in} at the value. */
  static OutcomeHeader read(BinaryReader in) {
    long version = in.readUnsigned();
    if (version == VERSION_1) {
      return new OutcomeHeader(List.of());
    }
    if (version != VERSION_2) {
      throw new SerializationException(
          "it has format version %d, but this release supports versions 1 and 2"
              .formatted(version));
    }
    List<InstanceLayout> layouts = new ArrayList<>();
    for (int i = in.readSize(); i > 0; i--) {
      layouts.add(LAYOUTS_BY_CODE.get(Math.toIntExact(in.readUnsigned())));
    }
    return new OutcomeHeader(layouts);
  }
}
