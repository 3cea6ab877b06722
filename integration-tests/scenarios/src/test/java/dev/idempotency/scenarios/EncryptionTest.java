package dev.idempotency.scenarios;

import static dev.idempotency.scenarios.BlockingCallable.FAIL_IF_CALLED;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.idempotency.ResultUnavailableException;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class EncryptionTest {

  private static final String OLD_KEY = "idempotency.encryption.keys.k1=" + "A".repeat(43) + "=";
  private static final String NEW_KEY = "idempotency.encryption.keys.k2=" + "B".repeat(42) + "A=";
  private static final String ACTIVE_KEY = "idempotency.encryption.active-key=";

  private final String key = TestApplication.createKey();
  private final TestApplication unencryptedApp = StoreEnvironment.H2.getApp();

  @Test
  void encryptedOutcomesRemainReadableAfterKeyRotation() {
    unencryptedApp.getPayments().charge(key + 0, 1, () -> "card 0000");
    try (TestApplication app = startApp(OLD_KEY, ACTIVE_KEY + "k1")) {
      app.getPayments().charge(key + 1, 1, () -> "card 1111");
    }
    try (TestApplication app = startApp(OLD_KEY, NEW_KEY, ACTIVE_KEY + "k2")) {
      app.getPayments().charge(key + 2, 1, () -> "card 2222");

      assertThat(
              IntStream.range(0, 3)
                  .mapToObj(i -> app.getPayments().charge(key + i, 1, FAIL_IF_CALLED)))
          .containsExactly("card 0000", "card 1111", "card 2222");
    }
    assertThat(new String(readOutcome(key + 0), ISO_8859_1)).contains("card");
    assertThat(new String(readOutcome(key + 1), ISO_8859_1)).contains("k1").doesNotContain("card");
    assertUnavailable(unencryptedApp, key + 1, "idempotency.encryption.keys");
    try (TestApplication app = startApp(NEW_KEY, ACTIVE_KEY + "k2")) {
      assertUnavailable(app, key + 1, "'k1'");
    }
  }

  @Test
  void decryptionFailsForTruncatedOrCopiedOutcome() {
    try (TestApplication app = startApp(OLD_KEY, ACTIVE_KEY + "k1")) {
      app.getPayments().charge(key + 1, 1, () -> "first");
      app.getPayments().charge(key + 2, 1, () -> "second");
      byte[] firstOutcome = readOutcome(key + 1);

      writeOutcome(key + 2, firstOutcome);
      writeOutcome(key + 1, Arrays.copyOf(firstOutcome, firstOutcome.length - 1));

      assertUnavailable(app, key + 1, "cannot be decrypted");
      assertUnavailable(app, key + 2, "cannot be decrypted");
    }
  }

  @Test
  void rejectsMissingActiveKeyAndInvalidKeyLength() {
    assertThatThrownBy(() -> startApp(OLD_KEY)).hasStackTraceContaining("active-key");
    assertThatThrownBy(() -> startApp("idempotency.encryption.keys.k1=AAAA", ACTIVE_KEY + "k1"))
        .hasStackTraceContaining("has 24 bits");
  }

  private static TestApplication startApp(String... properties) {
    return StoreEnvironment.H2.builder().with(properties).start();
  }

  private byte[] readOutcome(String key) {
    return unencryptedApp
        .getJdbcTemplate()
        .queryForObject(
            "SELECT outcome FROM idempotency_record WHERE idempotency_key = ?", byte[].class, key);
  }

  private void writeOutcome(String key, byte[] outcome) {
    unencryptedApp
        .getJdbcTemplate()
        .update(
            "UPDATE idempotency_record SET outcome = ? WHERE idempotency_key = ?", outcome, key);
  }

  private static void assertUnavailable(TestApplication app, String key, String expectedMessage) {
    assertThatExceptionOfType(ResultUnavailableException.class)
        .isThrownBy(() -> app.getPayments().charge(key, 1, FAIL_IF_CALLED))
        .withMessageContaining(expectedMessage);
  }
}
