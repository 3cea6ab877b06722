package dev.idempotency.redis;

import static java.util.Objects.requireNonNullElse;

import dev.idempotency.spi.PermanentStoreException;
import dev.idempotency.spi.StoreConfigurationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.dao.DataAccessResourceFailureException;
import org.springframework.dao.QueryTimeoutException;

/** Classifies failures by the server's error reply, which each client wraps in its own types. */
final class RedisErrors {

  private static final Pattern ERROR_REPLY = Pattern.compile("[A-Z]{3,} ");

  /** Inside a script, an ACL violation has the code ERR and a text that depends on the version. */
  private static final Pattern ACCESS_DENIED =
      Pattern.compile("^NOPERM |ACL failure in script|The user executing the script can't");

  private RedisErrors() {}

  /** Returns the error reply in {@code failure}, or an empty string for an I/O failure. */
  static String getErrorReply(Throwable failure) {
    String message = NestedExceptionUtils.getMostSpecificCause(failure).getMessage();
    return message != null && ERROR_REPLY.matcher(message).lookingAt() ? message : "";
  }

  static boolean isAccessDenied(String errorReply) {
    return ACCESS_DENIED.matcher(errorReply).find();
  }

  /** Returns the fix for a permanent error, or null if a retry can succeed. */
  static @Nullable String getFix(String errorReply) {
    if (isAccessDenied(errorReply)) {
      return "Grant the Redis user the ACL commands and keys that docs/redis.md lists";
    }
    if (errorReply.startsWith("ERR unknown command")) {
      return "Use Redis 6.2 or later, or Valkey, with the commands that docs/redis.md lists";
    }
    return switch (errorReply.split(" ", 2)[0]) {
      case "NOAUTH", "WRONGPASS" -> "Correct spring.data.redis.username and password";
      case "WRONGTYPE" ->
          "Another program writes keys under the prefix; change idempotency.redis.key-prefix";
      case "CROSSSLOT" ->
          "Configure the client for a cluster, or put a hash tag into idempotency.redis.key-prefix,"
              + " such as \"{idempotency}:\"";
      default -> null;
    };
  }

  /** Returns one of the SPI's permanent exceptions, or a transient {@code DataAccessException}. */
  static RuntimeException translate(Throwable failure) {
    if (failure instanceof PermanentStoreException
        || failure instanceof StoreConfigurationException
        || failure instanceof QueryTimeoutException) {
      return (RuntimeException) failure;
    }
    String errorReply = getErrorReply(failure);
    String fix = getFix(errorReply);
    if (fix != null) {
      return new PermanentStoreException(
          "Redis request failed (" + errorReply + "). " + fix, failure);
    }
    return failure instanceof DataAccessResourceFailureException translated
        ? translated
        : new DataAccessResourceFailureException("Redis request failed: " + failure, failure);
  }

  /** Waits uninterruptibly for a task that limits its own duration, and translates its failure. */
  static <T> T join(CompletableFuture<T> future) {
    try {
      return future.join();
    } catch (CompletionException e) {
      throw translate(requireNonNullElse(e.getCause(), e));
    }
  }

  static IllegalStateException createClosedException() {
    return new IllegalStateException("The Redis store is closed");
  }
}
