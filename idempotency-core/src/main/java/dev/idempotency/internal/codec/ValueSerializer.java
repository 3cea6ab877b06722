package dev.idempotency.internal.codec;

/** Serializes the values of one class. */
interface ValueSerializer {

  /** Writes the tag and then the content of {@code value}. */
  void write(Object value, Encoder out);

  /** Reads the content that follows a tag. */
  interface Reader {
    Object read(Decoder in);
  }
}
