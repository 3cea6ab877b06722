package dev.idempotency.internal.codec;

import static java.util.Objects.requireNonNullElse;

import org.jspecify.annotations.Nullable;

/**
 * Reports a value that cannot be stored or replayed. {@link OutcomeCodec} translates it to a public
 * exception.
 */
final class SerializationException extends RuntimeException {

  static final String RESULT_FIX =
      "Change the type, or add a Jackson module or a ResultCodec bean for it.";
  static final String FAILURE_FIX =
      "Use only storable field types in the exception, or remove it from replayFor.";

  static final String REPLAY_FIX =
      "Read the outcome from the application's data, and keep result classes and codecs"
          + " compatible until their records expire.";

  private final @Nullable String fix;
  private @Nullable String field;

  SerializationException(String reason) {
    this(reason, null, null);
  }

  SerializationException(String reason, String fix) {
    this(reason, fix, null);
  }

  private SerializationException(String reason, @Nullable String fix, @Nullable Throwable cause) {
    super(reason, cause, false, false);
    this.fix = fix;
  }

  static SerializationException wrap(Throwable thrown) {
    if (thrown instanceof java.lang.reflect.InvocationTargetException wrapper) {
      return wrap(wrapper.getTargetException());
    }
    return thrown instanceof SerializationException exception
        ? exception
        : new SerializationException(thrown.toString(), null, thrown);
  }

  /**
   * Records {@code field} as the location of the error, unless a nested field is already recorded.
   */
  SerializationException withField(Object field) {
    if (this.field == null) {
      this.field = field.toString();
    }
    return this;
  }

  String getDescription() {
    return (field == null ? "" : "in field " + field + ", ") + getMessage() + ".";
  }

  String getFixOrDefault(String defaultFix) {
    return requireNonNullElse(fix, defaultFix);
  }
}
