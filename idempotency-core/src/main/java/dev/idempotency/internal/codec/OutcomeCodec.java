package dev.idempotency.internal.codec;

import dev.idempotency.ResultCodec;
import dev.idempotency.ResultUnavailableException;
import dev.idempotency.UnstorableResultException;
import java.lang.reflect.Type;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Encodes and decodes the outcomes of one operation. A decoded outcome equals the original field by
 * field, or an exception is thrown. Thread-safe.
 */
public final class OutcomeCodec {

  private final Type resultType;
  private final boolean isVoid;
  private final @Nullable ResultCodec customCodec;
  private final TypeBinding resultBinding;
  private final TypeBinding failureBinding;
  private final int maxBytes;

  OutcomeCodec(
      Type resultType,
      boolean isVoid,
      @Nullable ResultCodec customCodec,
      TypeBinding resultBinding,
      TypeBinding failureBinding,
      int maxBytes) {
    this.resultType = resultType;
    this.isVoid = isVoid;
    this.customCodec = customCodec;
    this.resultBinding = resultBinding;
    this.failureBinding = failureBinding;
    this.maxBytes = maxBytes;
  }

  /**
   * Returns the bytes to store for {@code result}; empty for a void operation.
   *
   * @throws UnstorableResultException if a replay would differ, or the result is too large
   */
  public byte[] encodeResult(@Nullable Object result) {
    if (isVoid) {
      return new byte[0];
    }
    try {
      Encoder out = createEncoder(null);
      if (customCodec == null) {
        out.writeValue(result, resultBinding);
      } else {
        out.writeUnsigned(TypeTag.CUSTOM);
        out.writeBytes(customCodec.encode(result, resultType));
      }
      return OutcomeHeader.finishOutcome(out, maxBytes);
    } catch (RuntimeException | LinkageError | StackOverflowError e) {
      throw createUnstorableException(
          "result of type " + resultType.getTypeName(), e, SerializationException.RESULT_FIX);
    }
  }

  /**
   * Returns a copy of the stored result.
   *
   * @throws ResultUnavailableException if {@code bytes} are incompatible with the current classes
   */
  public @Nullable Object decodeResult(byte[] bytes) {
    if (isVoid) {
      return null;
    }
    try {
      BinaryReader in = createReader(bytes);
      OutcomeHeader header = OutcomeHeader.read(in);
      boolean hasCustomTag = in.skipIfPresent(TypeTag.CUSTOM);
      if (hasCustomTag != (customCodec != null)) {
        throw new SerializationException(
            hasCustomTag
                ? "it was written by a ResultCodec, but no ResultCodec bean supports the type"
                : "it was written before a ResultCodec supported the type");
      }
      if (customCodec == null) {
        return OutcomeReader.readRoot(bytes, in.getPosition(), header, resultBinding);
      }
      Object result = customCodec.decode(in.readBytes(), resultType);
      in.expectEnd();
      return result;
    } catch (RuntimeException | LinkageError | StackOverflowError e) {
      throw createUnavailableException("result of type " + resultType.getTypeName(), e);
    }
  }

  /**
   * Returns the bytes to store for an instance of a {@code replayFor} class: its type, message and
   * fields, without its cause and stack trace.
   *
   * @throws UnstorableResultException if a replay would differ, or the failure is too large
   */
  public byte[] encodeFailure(Throwable failure) {
    try {
      Encoder out = createEncoder(failure);
      out.writeValue(failure, failureBinding);
      byte[] bytes = OutcomeHeader.finishOutcome(out, maxBytes);
      if (!Objects.equals(readFailure(bytes).getMessage(), failure.getMessage())) {
        throw new SerializationException(
            "getMessage() depends on state that is not stored, such as the cause");
      }
      return bytes;
    } catch (RuntimeException | LinkageError | StackOverflowError e) {
      throw createUnstorableException(
          "exception " + failure.getClass().getName(), e, SerializationException.FAILURE_FIX);
    }
  }

  /**
   * Returns a copy of the stored exception.
   *
   * @throws ResultUnavailableException if {@code bytes} are incompatible with the current {@code
   *     replayFor} classes
   */
  public Throwable decodeFailure(byte[] bytes) {
    try {
      return readFailure(bytes);
    } catch (RuntimeException | LinkageError | StackOverflowError e) {
      throw createUnavailableException("exception", e);
    }
  }

  private Throwable readFailure(byte[] bytes) {
    BinaryReader in = createReader(bytes);
    OutcomeHeader header = OutcomeHeader.read(in);
    if (!(OutcomeReader.readRoot(bytes, in.getPosition(), header, failureBinding)
        instanceof Throwable failure)) {
      throw BinaryReader.createCorruptDataException();
    }
    return failure;
  }

  private Encoder createEncoder(@Nullable Throwable failure) {
    Encoder out = new Encoder(maxBytes, failure);
    out.writeUnsigned(OutcomeHeader.VERSION_1);
    return out;
  }

  private static BinaryReader createReader(byte[] bytes) {
    if (bytes.length == 0) {
      throw new SerializationException(
          "the stored outcome is empty, which indicates a void operation");
    }
    return new BinaryReader(bytes);
  }

  private static UnstorableResultException createUnstorableException(
      String subject, Throwable cause, String fix) {
    SerializationException exception = SerializationException.wrap(cause);
    return new UnstorableResultException(
        "The "
            + subject
            + " cannot be stored: "
            + exception.getDescription()
            + " "
            + exception.getFixOrDefault(fix),
        exception.getCause());
  }

  private static ResultUnavailableException createUnavailableException(
      String subject, Throwable cause) {
    SerializationException exception = SerializationException.wrap(cause);
    return new ResultUnavailableException(
        "The stored "
            + subject
            + " cannot be replayed: "
            + exception.getDescription()
            + " "
            + exception.getFixOrDefault(SerializationException.REPLAY_FIX),
        exception.getCause());
  }
}
