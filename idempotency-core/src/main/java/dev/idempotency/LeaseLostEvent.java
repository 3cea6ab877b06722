package dev.idempotency;

/**
 * An attempt has ended and found that its claim is no longer its own, so its outcome is not
 * recorded. May be published on a background thread.
 *
 * @param scope empty for none
 * @param attempt the number of the attempt that lost
 */
public record LeaseLostEvent(String operation, String scope, String key, int attempt) {}
