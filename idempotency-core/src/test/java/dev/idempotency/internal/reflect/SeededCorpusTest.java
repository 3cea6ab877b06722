package dev.idempotency.internal.reflect;

import static dev.idempotency.internal.codec.CodecTestSupport.toVersion1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.idempotency.internal.codec.CodecTestSupport;
import dev.idempotency.internal.codec.OutcomeCodec;
import dev.idempotency.internal.digest.Sha256;
import dev.idempotency.internal.hash.RequestHasher;
import java.lang.reflect.Type;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

/** Frozen digests of both stored formats over {@link SeededCorpus}. Never update one. */
class SeededCorpusTest {

  private static final int SEED_COUNT = 300;
  private static final Type[] DECLARED_TYPES = {SeededCorpus.ROOT_TYPE};

  private final RequestHasher hasher = new RequestHasher(200);

  @Test
  void version1HashesAreUnchanged() {
    assertThat(digestCorpus(root -> hasher.hashVersion1(null, DECLARED_TYPES, new Object[] {root})))
        .isEqualTo("d42d882e7831246133b9acba0dc7ecfc1cfb7751a23b0e186a63fa87690d7529");
  }

  @Test
  void version2HashesAreUnchanged() {
    assertThat(digestCorpus(root -> hasher.hash(List.of(), DECLARED_TYPES, new Object[] {root})))
        .isEqualTo("47b94cc386f7505047cbaf753944199db047e37ab39cf1274ac2a2f2fc1ad14c");
  }

  @Test
  void encodingsAreUnchangedBeforeAndAfterRoundTrip() {
    OutcomeCodec codec = CodecTestSupport.createCodec(SeededCorpus.ROOT_TYPE);
    String expected = "f1a5333228c849ce6f5ea276a0c8e795417f77a1a14c9933f208a4b6ec5fa740";

    Function<Object, byte[]> version1Encoder = root -> toVersion1(codec.encodeResult(root));
    assertThat(digestCorpus(version1Encoder)).isEqualTo(expected);
    for (Function<Object, byte[]> encoder : List.of(version1Encoder, codec::encodeResult)) {
      assertThat(
              digestCorpus(root -> version1Encoder.apply(codec.decodeResult(encoder.apply(root)))))
          .isEqualTo(expected);
    }
  }

  private static String digestCorpus(Function<Object, byte[]> encoder) {
    MessageDigest digest = Sha256.start();
    for (int seed = 0; seed < SEED_COUNT; seed++) {
      digest.update(encoder.apply(new SeededCorpus(seed).createRoot()));
    }
    return HexFormat.of().formatHex(digest.digest());
  }
}
