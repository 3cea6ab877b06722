package dev.idempotency.internal.execution;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.crypto.tink.AccessesPartialKey;
import com.google.crypto.tink.Aead;
import com.google.crypto.tink.InsecureSecretKeyAccess;
import com.google.crypto.tink.KeysetHandle;
import com.google.crypto.tink.RegistryConfiguration;
import com.google.crypto.tink.aead.AeadConfig;
import com.google.crypto.tink.aead.XChaCha20Poly1305Key;
import com.google.crypto.tink.util.SecretBytes;
import dev.idempotency.IdempotencyConfigurationException;
import dev.idempotency.ResultUnavailableException;
import dev.idempotency.UnstorableResultException;
import dev.idempotency.spi.RecordId;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Encrypts outcomes with Tink's XChaCha20-Poly1305, whose nonces are long enough to be random at
 * any rate of calls. A ciphertext is authenticated with the record id and request hash that it was
 * created for.
 *
 * <p>Stored form: {@link #MARKER}, the length of the key's name, that name, and Tink's output.
 */
public final class OutcomeEncryptor {

  /** Occupies the position of the codec's format version. */
  static final byte MARKER = (byte) 0x81;

  private static final int KEY_BYTES = 32;
  private static final Pattern KEY_NAME = Pattern.compile("[!-~]{1,64}");

  private final Map<String, Aead> keys = new HashMap<>();
  private final @Nullable Aead activeCipher;
  private final byte[] header;

  /**
   * Takes 256-bit keys by name.
   *
   * @param activeKey the key for new outcomes; null to decrypt only
   */
  public OutcomeEncryptor(@Nullable String activeKey, Map<String, byte[]> secrets) {
    secrets.forEach((name, secret) -> keys.put(name, createCipher(name, secret)));
    this.activeCipher = activeKey == null ? null : keys.get(activeKey);
    if (activeKey != null && activeCipher == null) {
      throw new IdempotencyConfigurationException(
          "The active encryption key is not among the keys %s.".formatted(keys.keySet()),
          "Set idempotency.encryption.active-key to the name of one of them.");
    }
    byte[] name = activeKey == null ? new byte[0] : activeKey.getBytes(UTF_8);
    this.header =
        ByteBuffer.allocate(2 + name.length).put(MARKER).put((byte) name.length).put(name).array();
  }

  @AccessesPartialKey
  private static Aead createCipher(String name, byte[] secret) {
    if (secret.length != KEY_BYTES || !KEY_NAME.matcher(name).matches()) {
      throw new IdempotencyConfigurationException(
          "The encryption key '%s' has %d bits.".formatted(name, secret.length * 8),
          "Give it 256 bits, as from 'openssl rand -base64 32', and a short ASCII name.");
    }
    try {
      AeadConfig.register();
      var key =
          XChaCha20Poly1305Key.create(SecretBytes.copyFrom(secret, InsecureSecretKeyAccess.get()));
      return KeysetHandle.newBuilder()
          .addEntry(KeysetHandle.importKey(key).withRandomId().makePrimary())
          .build()
          .getPrimitive(RegistryConfiguration.get(), Aead.class);
    } catch (GeneralSecurityException e) {
      throw new IdempotencyConfigurationException(
          "Tink rejects the encryption key '%s'.".formatted(name), "See the cause.", e);
    }
  }

  byte[] encrypt(RecordId id, byte[] requestHash, byte[] outcome) {
    if (activeCipher == null) {
      return outcome;
    }
    try {
      byte[] ciphertext = activeCipher.encrypt(outcome, createAssociatedData(id, requestHash));
      return ByteBuffer.allocate(header.length + ciphertext.length)
          .put(header)
          .put(ciphertext)
          .array();
    } catch (GeneralSecurityException e) {
      throw new UnstorableResultException("The outcome could not be encrypted.", e);
    }
  }

  byte[] decrypt(RecordId id, byte[] requestHash, byte[] stored) {
    try {
      int start = 2 + stored[1];
      String name = new String(stored, 2, stored[1], UTF_8);
      Aead key = keys.get(name);
      if (key == null) {
        throw new ResultUnavailableException(
            "The outcome for %s is encrypted with %s that idempotency.encryption.keys lacks."
                .formatted(
                    id, KEY_NAME.matcher(name).matches() ? "the key '" + name + "'" : "a key"));
      }
      return key.decrypt(
          Arrays.copyOfRange(stored, start, stored.length), createAssociatedData(id, requestHash));
    } catch (GeneralSecurityException | IndexOutOfBoundsException e) {
      throw new ResultUnavailableException(
          "The outcome for %s cannot be decrypted: either it or its encryption key has been changed."
              .formatted(id),
          e);
    }
  }

  private static byte[] createAssociatedData(RecordId id, byte[] requestHash) {
    byte[] digest = id.digest();
    return ByteBuffer.allocate(digest.length + requestHash.length)
        .put(digest)
        .put(requestHash)
        .array();
  }
}
