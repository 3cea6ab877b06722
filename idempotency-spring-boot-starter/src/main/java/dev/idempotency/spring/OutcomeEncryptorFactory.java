package dev.idempotency.spring;

import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.internal.execution.OutcomeEncryptor;
import java.util.Base64;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;
import org.springframework.util.StringUtils;

/**
 * Creates the encryptor from the {@code idempotency.encryption} properties. Error messages never
 * contain a key.
 */
final class OutcomeEncryptorFactory {

  private OutcomeEncryptorFactory() {}

  static Optional<OutcomeEncryptor> createEncryptor(
      IdempotencyProperties.Encryption properties, @Nullable ClassLoader classLoader) {
    String activeKeyName = properties.activeKey() == null ? "" : properties.activeKey().strip();
    if (activeKeyName.isEmpty() && properties.keys().isEmpty()) {
      return Optional.empty();
    }
    if (!ClassUtils.isPresent("com.google.crypto.tink.Aead", classLoader)) {
      throw new IdempotencyConfigurationException(
          "idempotency.encryption needs Tink.", "Add com.google.crypto.tink:tink.");
    }
    Map<String, byte[]> secrets = new TreeMap<>();
    properties.keys().forEach((name, text) -> secrets.put(name, decodeKey(name, text)));
    return Optional.of(
        new OutcomeEncryptor(
            activeKeyName.equalsIgnoreCase("none") ? null : activeKeyName, secrets));
  }

  private static byte[] decodeKey(String name, String text) {
    try {
      return Base64.getDecoder().decode(StringUtils.trimAllWhitespace(text));
    } catch (IllegalArgumentException _) {
      throw new IdempotencyConfigurationException(
          "idempotency.encryption.keys.%s is not Base64.".formatted(name),
          "Generate a key with 'openssl rand -base64 32'.");
    }
  }
}
