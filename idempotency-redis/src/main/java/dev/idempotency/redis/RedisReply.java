package dev.idempotency.redis;

import java.util.List;
import java.util.concurrent.Future;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The result of one command.
 *
 * @param values the elements of an array reply, or one element for a scalar; none for nil
 * @param error the server's error reply, or an empty string
 * @param failure null if {@code kind} is {@code SUCCESS}
 */
record RedisReply(
    Kind kind, List<Object> values, String error, @Nullable RuntimeException failure) {

  enum Kind {
    SUCCESS,

    /** The server rejected the command. */
    ERROR,

    /** An I/O failure, a timeout, or a server that is not the key's primary. Safe to resend. */
    CONNECTION_FAILURE,

    /** The primary applied the write, but too few replicas acknowledged it. */
    NOT_REPLICATED
  }

  private static final Pattern WRONG_NODE_ERROR =
      Pattern.compile("READONLY|^(MOVED|ASK|CLUSTERDOWN|MASTERDOWN) ");

  static RedisReply ofValues(List<Object> values) {
    return new RedisReply(Kind.SUCCESS, values, "", null);
  }

  static RedisReply ofFailure(RuntimeException failure) {
    String error = RedisErrors.getErrorReply(failure);
    boolean connectionFailure = error.isEmpty() || WRONG_NODE_ERROR.matcher(error).find();
    return new RedisReply(
        connectionFailure ? Kind.CONNECTION_FAILURE : Kind.ERROR,
        List.of(),
        error,
        RedisErrors.translate(failure));
  }

  static RedisReply ofReplicationFailure(RuntimeException failure) {
    return new RedisReply(Kind.NOT_REPLICATED, List.of(), "", failure);
  }

  static RedisReply await(Future<List<Object>> future, RedisDeadline deadline) {
    try {
      List<Object> values = deadline.await(future);
      return ofValues(values.size() == 1 && values.getFirst() == null ? List.of() : values);
    } catch (RuntimeException e) {
      return ofFailure(e);
    }
  }

  List<Object> getValuesOrThrow() {
    if (failure != null) {
      throw failure;
    }
    return values;
  }

  boolean isRedirect() {
    return NodeAddress.isRedirect(error);
  }
}
