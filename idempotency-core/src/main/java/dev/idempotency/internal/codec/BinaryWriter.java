package dev.idempotency.internal.codec;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.Arrays;

/** A growable byte buffer with a maximum size. */
class BinaryWriter {

  static final String LIMIT_PROPERTY = "idempotency.limits.max-result-size";

  /** Shorter ASCII strings are copied without an intermediate array, and have a one-byte header. */
  private static final int SHORT_STRING_LENGTH = 32;

  private final int maxBytes;
  private byte[] buffer;
  private int size;

  BinaryWriter(int maxBytes) {
    this.maxBytes = maxBytes;
    this.buffer = new byte[Math.min(maxBytes, 256)];
  }

  final void writeBoolean(boolean value) {
    writeUnsigned(value ? 1 : 0);
  }

  /** Writes {@code value} as an unsigned LEB128 integer. */
  final void writeUnsigned(long value) {
    if (buffer.length - size < 10) {
      ensureCapacity((Long.SIZE + 6 - Long.numberOfLeadingZeros(value | 1)) / 7);
    }
    byte[] bytes = buffer;
    int end = size;
    for (; (value & ~0x7FL) != 0; value >>>= 7) {
      bytes[end++] = (byte) (value | 0x80);
    }
    bytes[end] = (byte) value;
    size = end + 1;
  }

  /** Writes {@code value} as a zigzag-encoded LEB128 integer. */
  final void writeLong(long value) {
    writeUnsigned((value << 1) ^ (value >> 63));
  }

  final void writeBytes(byte[] bytes) {
    writeUnsigned(bytes.length);
    writeRaw(bytes);
  }

  /** Writes {@code text} as UTF-8, or as UTF-16 if it contains an unpaired surrogate. */
  final void writeString(String text) {
    ensureCapacity(text.length() + 1L);
    if (text.length() < SHORT_STRING_LENGTH && writeAscii(text)) {
      return;
    }
    byte[] bytes = text.getBytes(UTF_8);
    // A round trip detects unpaired surrogates several times faster than a scan.
    if (new String(bytes, UTF_8).equals(text)) {
      writeUnsigned(2L * bytes.length);
      writeRaw(bytes);
    } else {
      writeUnsigned(2L * text.length() + 1);
      reserveBuffer(2L * text.length()).asCharBuffer().put(text);
    }
  }

  private boolean writeAscii(String text) {
    byte[] bytes = buffer;
    int start = size + 1;
    int combinedBits = 0;
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      combinedBits |= c;
      bytes[start + i] = (byte) c;
    }
    if (combinedBits >= 0x80) {
      return false;
    }
    bytes[size] = (byte) (2 * text.length());
    size = start + text.length();
    return true;
  }

  /**
   * Returns a view of the next {@code length} bytes, which must be filled before the next write.
   */
  final ByteBuffer reserveBuffer(long length) {
    ensureCapacity(length);
    size += (int) length;
    return ByteBuffer.wrap(buffer, size - (int) length, (int) length);
  }

  final void writeRaw(byte[] bytes) {
    ensureCapacity(bytes.length);
    System.arraycopy(bytes, 0, buffer, size, bytes.length);
    size += bytes.length;
  }

  final byte[] toByteArray() {
    return size == buffer.length ? buffer : Arrays.copyOf(buffer, size);
  }

  private void ensureCapacity(long length) {
    if (length > buffer.length - size) {
      growBuffer(size + length);
    }
  }

  private void growBuffer(long minCapacity) {
    if (minCapacity > maxBytes) {
      throw new SerializationException(
          "the serialized size exceeds " + maxBytes + " bytes",
          "Return a smaller value, or increase " + LIMIT_PROPERTY + ".");
    }
    // The extra capacity avoids a second reallocation after one large value.
    buffer =
        Arrays.copyOf(
            buffer, (int) Math.min(maxBytes, Math.max(minCapacity + 256, 2L * buffer.length)));
  }
}
