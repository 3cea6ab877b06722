package dev.idempotency.internal.store;

import java.security.SecureRandom;

/** Generates the tokens that identify the owner of a claim. */
public final class OwnerTokens {

  /**
   * Reads the operating system's generator for every token. A counter or a seeded generator would
   * repeat its sequence in each JVM that is restored from one checkpoint.
   */
  static final SecureRandom RANDOM = new SecureRandom();

  private OwnerTokens() {}

  public static long generateToken() {
    return RANDOM.nextLong();
  }
}
