package dev.idempotency.redis;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A command in a form that every client can send.
 *
 * @param script the script of an {@code EVALSHA}, otherwise null
 * @param replicationCondition tests the values of a successful reply; true if {@code min-replicas}
 *     applies to the write that they report
 */
record RedisCommand(
    Type type,
    List<byte[]> arguments,
    @Nullable LuaScript script,
    Predicate<List<Object>> replicationCondition) {

  /** The names match the command constants of Lettuce and Jedis. */
  enum Type {
    SET,
    GET,
    EVAL,
    EVALSHA,
    WAIT,
    ASKING,
    INFO,
    CONFIG,
    SCAN
  }

  static RedisCommand of(Type type, List<byte[]> arguments) {
    return new RedisCommand(type, arguments, null, _ -> false);
  }

  static RedisCommand ofText(Type type, String... arguments) {
    return of(type, Stream.of(arguments).map(RedisCommand::encodeText).toList());
  }

  static RedisCommand ofScript(LuaScript script, List<byte[]> keys, List<byte[]> scriptArguments) {
    List<byte[]> arguments = new ArrayList<>(2 + keys.size() + scriptArguments.size());
    arguments.add(script.getSha1());
    arguments.add(encodeNumber(keys.size()));
    arguments.addAll(keys);
    arguments.addAll(scriptArguments);
    return new RedisCommand(Type.EVALSHA, arguments, script, _ -> false);
  }

  static byte[] encodeText(String text) {
    return text.getBytes(UTF_8);
  }

  static byte[] encodeNumber(long number) {
    return encodeText(Long.toString(number));
  }

  RedisCommand withReplicationIf(Predicate<List<Object>> condition) {
    return new RedisCommand(type, arguments, script, condition);
  }

  /** Converts an {@code EVALSHA} to the equivalent {@code EVAL}. */
  RedisCommand withScriptSource() {
    List<byte[]> evalArguments = new ArrayList<>(arguments);
    evalArguments.set(0, requireNonNull(script).getSource());
    return new RedisCommand(Type.EVAL, evalArguments, null, replicationCondition);
  }

  /** Returns the index in {@link #arguments} of the key that routes the command, or -1. */
  int getKeyIndex() {
    return switch (type) {
      case SET, GET -> 0;
      case EVAL, EVALSHA -> 2;
      case WAIT, ASKING, INFO, CONFIG, SCAN -> -1;
    };
  }
}
