/**
 * Serializes and deserializes outcomes. The stored format is specified in {@code docs/results.md}.
 *
 * <p>Values are stored field by field according to their declared type, because getters and JSON
 * annotations define a client view, not the state of an object. A {@code TypeBinding} represents
 * one declared type and selects a {@code ValueSerializer} for each runtime class. Bindings and
 * serializers are cached and shared; an {@code Encoder} or {@code Decoder} is used for one call.
 */
@NullMarked
package dev.idempotency.internal.codec;

import org.jspecify.annotations.NullMarked;
