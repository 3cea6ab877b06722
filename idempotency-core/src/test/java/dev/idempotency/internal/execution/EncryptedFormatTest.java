package dev.idempotency.internal.execution;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.ResultUnavailableException;
import dev.idempotency.spi.RecordId;
import java.util.HexFormat;
import java.util.Map;
import org.junit.jupiter.api.Test;

class EncryptedFormatTest {

  private static final RecordId ID = new RecordId("orders.place", "eu", "42");
  private static final byte[] HASH = new byte[32];

  private final OutcomeEncryptor encryptor =
      new OutcomeEncryptor("k1", Map.of("k1", "0123456789abcdef0123456789abcdef".getBytes(UTF_8)));

  /** Made with libsodium, from the documented format. */
  @Test
  void decryptsFrozenSample() {
    byte[] frozen =
        HexFormat.of()
            .parseHex(
                "81026b31000102030405060708090a0b0c0d0e0f1011121314151617294edd387646a7d773175d394a333d7263df6cc8804c9c");

    assertThat(encryptor.decrypt(ID, HASH, frozen)).asString(UTF_8).isEqualTo("receipt");
  }

  @Test
  void equalOutcomesHaveDifferentCiphertexts() {
    byte[] outcome = "receipt".getBytes(UTF_8);

    assertThat(encryptor.encrypt(ID, HASH, outcome))
        .isNotEqualTo(encryptor.encrypt(ID, HASH, outcome));
  }

  @Test
  void rejectsAnyChangedByte() {
    byte[] stored = encryptor.encrypt(ID, HASH, "receipt".getBytes(UTF_8));
    for (int i = 1; i < stored.length; i++) {
      byte[] changed = stored.clone();
      changed[i] ^= (byte) 0x80;

      assertThatThrownBy(() -> encryptor.decrypt(ID, HASH, changed))
          .isInstanceOf(ResultUnavailableException.class);
    }
  }
}
