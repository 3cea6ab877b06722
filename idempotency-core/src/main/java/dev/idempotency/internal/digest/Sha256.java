package dev.idempotency.internal.digest;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;

/** Creates SHA-256 digests. */
public final class Sha256 {

  private Sha256() {}

  /** Returns a new digest in its initial state. */
  public static MessageDigest start() {
    try {
      return MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(
          "SHA-256 is unavailable; check the JVM's security providers", e);
    }
  }
}
