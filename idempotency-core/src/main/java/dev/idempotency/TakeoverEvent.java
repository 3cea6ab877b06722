package dev.idempotency;

/**
 * An attempt has taken over a claim whose lease had expired. The attempt before it may have taken
 * effect. Published before the new attempt's method runs.
 *
 * @param scope empty for none
 * @param attempt the number of the new attempt
 */
public record TakeoverEvent(String operation, String scope, String key, int attempt) {}
