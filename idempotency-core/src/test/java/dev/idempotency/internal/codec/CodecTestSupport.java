package dev.idempotency.internal.codec;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.reflect.Type;
import java.util.Arrays;
import java.util.List;
import org.springframework.core.ParameterizedTypeReference;

/** Encodes and decodes with separate codecs, as two application instances would. */
public final class CodecTestSupport {

  public static final int MAX_BYTES = 4 << 20;

  private CodecTestSupport() {}

  public static OutcomeCodec createCodec(Type type) {
    return new OutcomeCodecFactory(null, List.of(), MAX_BYTES, List.of())
        .forOperation(type, List.of());
  }

  public static <T> T replay(T result, Class<T> type) {
    return replayAs(result, type);
  }

  public static <T> T replay(T result, ParameterizedTypeReference<T> type) {
    return replayAs(result, type.getType());
  }

  @SuppressWarnings("unchecked")
  private static <T> T replayAs(T result, Type type) {
    return (T) createCodec(type).decodeResult(createCodec(type).encodeResult(result));
  }

  public static <T> void assertReplays(T result, ParameterizedTypeReference<T> type) {
    assertThat(replay(result, type))
        .usingRecursiveComparison()
        .withStrictTypeChecking()
        .isEqualTo(result);
  }

  /**
   * Returns {@code outcome} in format version 1, which differs from version 2 only in its header.
   */
  public static byte[] toVersion1(byte[] outcome) {
    BinaryReader in = new BinaryReader(outcome);
    OutcomeHeader.read(in);
    byte[] version1 = Arrays.copyOfRange(outcome, in.getPosition() - 1, outcome.length);
    version1[0] = 1;
    return version1;
  }
}
